// Operators on strings.
#include "formats/tensorflow/export.h"
#include "ops/indexing.h"
#include "ops/regex.h"
#include "ops/shape.h"
#include "ops/text.h"

namespace nnferry::tensorflow {
namespace {

/// For a core op with the operator's own operands and results. `describe` gives none for an op that is not this row's.
template <class T>
Mapping mapping(const std::function<T(Import&)>& read,
                const std::function<std::optional<Attributes>(const T&)>& describe) {
  return {[=](Import& n) { return n.b.add_all(read(n), n.inputs()); }, {[=](Export& e) {
            const auto attributes = e.op<T>() != nullptr ? describe(*e.op<T>()) : std::nullopt;
            return attributes && e.emit(e.operands(), *attributes);
          }}};
}

std::optional<Attributes> only_if(bool holds, Attributes attributes = {}) {
  return holds ? std::optional(std::move(attributes)) : std::nullopt;
}

const std::string& text(Import& n, std::string_view attribute) { return n.get<std::string>(attribute); }

Mapping editing(EditText::Kind kind) {
  return mapping<EditText>(
      [=](Import& n) {
        if (n.has("encoding") && !text(n, "encoding").empty()) refuse("only the case of ASCII can be changed");
        return EditText{kind};
      },
      [=](const EditText& op) { return only_if(op.kind == kind); });
}

Mapping measuring() {
  return mapping<TextLength>(
      [](Import& n) {
        require(text(n, "unit") == "BYTE" || text(n, "unit") == "UTF8_CHAR", "its unit is {}", text(n, "unit"));
        return TextLength{text(n, "unit") != "BYTE"};
      },
      [](const TextLength& op) {
        return Attributes{{"unit", std::string(op.in_characters ? "UTF8_CHAR" : "BYTE")}};
      });
}

ValueId read_join(Import& n) { return n.b.add(JoinText{text(n, "separator")}, n.inputs()); }

/// StringJoin broadcasts only scalars.
bool write_join(Export& e) {
  const auto* op = e.op<JoinText>();
  if (op == nullptr) return false;
  ValueIds parts = e.operands(), shaped;
  for (const ValueId id : parts) {
    if (e.type(id).rank() > 0) shaped.push_back(id);
  }
  for (ValueId& id : parts) {
    if (e.type(id).rank() == 0 || e.type(id).dims == e.result().dims) continue;
    for (const ValueId other : shaped) {
      id = e.add(Broadcast{}, {id, broadcast_shapes(e, e.add(ShapeOf{}, {id}), e.add(ShapeOf{}, {other}))});
    }
  }
  return e.emit(parts, {{"separator", op->separator}});
}

Mapping parsing() {
  return mapping<ParseNumber>([](Import& n) { return ParseNumber{n.get<DataType>("out_type")}; },
                              [](const ParseNumber& /*op*/) { return Attributes(); });
}

ValueId read_as_string(Import& n) {
  if (n.get<int64_t>("width") > 0) refuse("padding to a width is not supported");
  for (const char* name : {"fill", "precision", "scientific", "shortest"}) n.ignore(name);  // for widths and floats
  const DataType dtype = n.b.type(n[0]).dtype;
  if (dtype != DataType::Bool) return dtype == DataType::String ? n[0] : n.b.add(FormatInteger{}, {n[0]});
  return n.b.add(Gather{},
                 {n.b.constant(Tensor::of_strings({"false", "true"}, {2})), cast(n.b, n[0], {DataType::Int32})});
}

Mapping hashing() {
  return mapping<HashText>([](Import& n) { return HashText{n.get<int64_t>("num_buckets")}; },
                           [](const HashText& op) {
                             return Attributes{{"num_buckets", op.buckets}};
                           });
}

Mapping splitting_at_any_byte() {
  return mapping<SplitText>(
      [](Import& n) {
        return SplitText{SplitText::AtAnyByte, n.get<bool>("skip_empty")};
      },
      [](const SplitText& op) {
        return only_if(op.kind == SplitText::AtAnyByte, {{"skip_empty", op.skips_empty}});
      });
}

Mapping splitting_at_separator() {
  return mapping<SplitText>(
      [](Import& n) {
        return SplitText{SplitText::AtSeparator, false, n.get<int64_t>("maxsplit")};
      },
      [](const SplitText& op) {
        return only_if(op.kind == SplitText::AtSeparator, {{"maxsplit", op.most_splits}});
      });
}

Mapping ngrams() {
  return mapping<NGrams>(
      [](Import& n) {
        return NGrams{n.get<Ints>("ngram_widths"), text(n, "separator"),
                      text(n, "left_pad"),         text(n, "right_pad"),
                      n.get<int64_t>("pad_width"), n.get<bool>("preserve_short_sequences")};
      },
      [](const NGrams& op) {
        return Attributes{{"ngram_widths", op.widths}, {"separator", op.separator},
                          {"left_pad", op.left_pad},   {"right_pad", op.right_pad},
                          {"pad_width", op.pad_width}, {"preserve_short_sequences", op.keeps_short_rows}};
      });
}

Mapping matching() {
  return mapping<MatchRegex>([](Import& n) { return MatchRegex{Regex(text(n, "pattern"))}; },
                             [](const MatchRegex& op) {
                               return Attributes{{"pattern", op.regex.pattern()}};
                             });
}

Mapping replacing() {
  return mapping<ReplaceRegex>(
      [](Import& n) {
        return ReplaceRegex{Regex(text(n, "pattern")), text(n, "rewrite"), n.get<bool>("replace_global")};
      },
      [](const ReplaceRegex& op) {
        return Attributes{{"pattern", op.regex.pattern()}, {"rewrite", op.rewrite}, {"replace_global", op.everywhere}};
      });
}

}  // namespace

Rows text_rows() {
  const std::string same = "input: string -> output: string", encoding = "; encoding: string = ''";
  const std::string tokens = " -> indices: int64, values: string, shape: int64";
  return {
      {"StringLower", same + encoding, editing(EditText::Lower)},
      {"StringUpper", same + encoding, editing(EditText::Upper)},
      {"StringStrip", same, editing(EditText::Strip)},
      {"StringLength", "input: string -> output: int32; unit: string = 'BYTE'", measuring()},
      {"StringJoin", "inputs: N * string -> output: string; separator: string = ''", read_join, {write_join}},
      {"StringToNumber", "string_tensor: string -> output: out_type; out_type: type = float32", parsing()},
      {"AsString",
       "input: T -> output: string; precision: int = -1; scientific: bool = false; shortest: bool = false; "
       "width: int = -1; fill: string = ''",
       read_as_string,
       {write_plainly<FormatInteger>}},
      {"StringToHashBucketFast", "input: string -> output: int64; num_buckets: int", hashing()},
      {"StringSplit", "input: string, delimiter: string" + tokens + "; skip_empty: bool = true",
       splitting_at_any_byte()},
      {"StringSplitV2", "input: string, sep: string" + tokens + "; maxsplit: int = -1", splitting_at_separator()},
      {"StringNGrams",
       "data: string, data_splits: Tsplits -> ngrams: string, ngrams_splits: Tsplits; separator: string; "
       "ngram_widths: list(int); left_pad: string; right_pad: string; pad_width: int; preserve_short_sequences: bool; "
       "Tsplits: type = int64",
       ngrams()},
      {"StaticRegexFullMatch", "input: string -> output: bool; pattern: string", matching()},
      {"StaticRegexReplace", same + "; pattern: string; rewrite: string; replace_global: bool = true", replacing()},
  };
}

}  // namespace nnferry::tensorflow
