// The readers and writers of the rows in control_rows.cpp.
#pragma once

#include "formats/tensorflow/export.h"

namespace nnferry::tensorflow {

ValueIds read_if(Import& n);
ValueIds read_case(Import& n);
ValueIds read_while(Import& n);

bool write_if(Export& e);
bool write_while(Export& e);

}  // namespace nnferry::tensorflow
