// Changes that leave a file well-formed, so that they get past its parser to the operators.
#pragma once

#include <random>
#include <string>

namespace nnferry::fuzz {

/// Changes, drops or repeats a field of a protobuf message, at any depth. False if it is no such message.
bool mutate_message(std::string& bytes, std::minstd_rand& random);

/// Changes what looks like a size, an index or a code in a flatbuffer: a small aligned integer.
void mutate_word(std::string& bytes, std::minstd_rand& random);

}  // namespace nnferry::fuzz
