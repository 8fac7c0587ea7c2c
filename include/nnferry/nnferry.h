/// The whole of the library's API.
#pragma once

#include "nnferry/adapt.h"
#include "nnferry/board.h"
#include "nnferry/cancel.h"
#include "nnferry/classes.h"
#include "nnferry/compare.h"
#include "nnferry/convert.h"
#include "nnferry/data.h"
#include "nnferry/folder.h"
#include "nnferry/host.h"
#include "nnferry/inspect.h"
#include "nnferry/limits.h"
#include "nnferry/model.h"
#include "nnferry/operators.h"
#include "nnferry/quantize.h"
#include "nnferry/samples.h"
#include "nnferry/session.h"
