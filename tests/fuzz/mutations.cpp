#include "mutations.h"

#include <google/protobuf/unknown_field_set.h>

#include <array>
#include <cstring>
#include <deque>
#include <vector>

namespace nnferry::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

int64_t other_number(int64_t number, std::minstd_rand& random) {
  constexpr int64_t kOne = 1;
  constexpr std::array<int64_t, 12> kExtremes{255,        1 << 16,       1 << 30,    INT32_MAX,  INT32_MIN, kOne << 32,
                                              kOne << 40, -(kOne << 40), kOne << 56, kOne << 62, INT64_MAX, INT64_MIN};
  const auto small = static_cast<int64_t>(random() % 9);
  switch (random() % 6) {
    case 0: return 0;
    case 1: return number + small / 2 - 2;
    case 2: return small - 3;
    case 3: return static_cast<int64_t>(random() % 210);
    case 4: return small;
    default: return kExtremes[random() % kExtremes.size()];
  }
}

template <class Integer>
void change_one(std::string& bytes, std::minstd_rand& random) {
  const size_t count = bytes.size() / sizeof(Integer);
  Integer number = 0;
  for (int tries = 0; count > 0 && tries < 20; ++tries) {
    char* place = &bytes[random() % count * sizeof(Integer)];
    std::memcpy(&number, place, sizeof number);
    if ((number < -3 || number > 40) && tries < 19) continue;
    number = static_cast<Integer>(other_number(number, random));
    std::memcpy(place, &number, sizeof number);
    return;
  }
}

/// A field, and the fields of its content if that parses as a message.
struct Field {
  UnknownFieldSet own;
  std::vector<Field*> children;
  int copies = 1;
};

class Message {
 public:
  bool parse(const std::string& bytes) { return parse_into(root_, bytes, 0); }

  void mutate(std::minstd_rand& random) {
    Field &field = fields_[random() % fields_.size()], &other = fields_[random() % fields_.size()];
    UnknownField& value = *field.own.mutable_field(0);
    if (random() % 6 == 0 || !field.children.empty()) {
      field.copies = random() % 2 == 0 ? 0 : 2;
    } else if (value.type() == UnknownField::TYPE_VARINT) {
      value.set_varint(other_number(static_cast<int64_t>(value.varint()), random));
    } else if (value.type() == UnknownField::TYPE_FIXED32) {
      constexpr std::array<uint32_t, 7> kFloats{0, 1, 0x3f000000, 0xbf800000, 0x4f000000, 0x7f800000, 0x7fc00000};
      value.set_fixed32(kFloats[random() % kFloats.size()]);
    } else if (value.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      mutate_text(*value.mutable_length_delimited(), other.own.field(0), random);
    }
  }

  std::string bytes() const { return serialized(root_); }

 private:
  /// Names are what joins nodes, so another field's text makes another graph.
  static void mutate_text(std::string& text, const UnknownField& other, std::minstd_rand& random) {
    if (other.type() == UnknownField::TYPE_LENGTH_DELIMITED && random() % 2 == 0) {
      text = other.length_delimited();
    } else if (random() % 3 == 0) {
      change_one<int8_t>(text, random);
    } else {
      mutate_word(text, random);
    }
  }

  bool parse_into(Field& parent, const std::string& bytes, int depth) {
    UnknownFieldSet set;
    if (depth > 16 || !set.ParseFromString(bytes) || set.empty()) return false;
    for (int i = 0; i < set.field_count(); ++i) {
      Field& field = fields_.emplace_back();
      field.own.AddField(set.field(i));
      parent.children.push_back(&field);
      if (set.field(i).type() == UnknownField::TYPE_LENGTH_DELIMITED)
        parse_into(field, set.field(i).length_delimited(), depth + 1);
    }
    return true;
  }

  static std::string serialized(const Field& parent) {
    std::string bytes, one;
    for (Field* field : parent.children) {
      if (!field->children.empty()) field->own.mutable_field(0)->set_length_delimited(serialized(*field));
      field->own.SerializeToString(&one);
      for (int i = 0; i < field->copies; ++i) bytes += one;
    }
    return bytes;
  }

  Field root_;
  std::deque<Field> fields_;
};

}  // namespace

bool mutate_message(std::string& bytes, std::minstd_rand& random) {
  Message message;
  if (!message.parse(bytes)) return false;
  for (auto changes = 1 + random() % 2; changes > 0; --changes) message.mutate(random);
  bytes = message.bytes();
  return true;
}

void mutate_word(std::string& bytes, std::minstd_rand& random) {
  random() % 4 == 0 ? change_one<int64_t>(bytes, random) : change_one<int32_t>(bytes, random);
}

}  // namespace nnferry::fuzz
