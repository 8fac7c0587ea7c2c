// What a conversion writes: which signatures of the source, and the simplified graph of each.
#pragma once

#include "api/model_impl.h"
#include "formats/variables.h"

namespace nnferry {

class Draft {
 public:
  struct Signature {
    std::shared_ptr<const Model::Impl> source;
    VariableUse variables = {};
    /// The operators that nothing here computes, and that are written as the source has them.
    std::set<std::string> carried = {};
  };

  /// Throws Unsupported rather than lose, unasked, a signature of the same format or a variable that two of them share.
  Draft(const Model::Impl& source, const Format& target);

  void write(const Sink& sink, const WriteOptions& options = {});
  /// The first is `source` itself.
  const std::vector<Signature>& signatures() const { return signatures_; }
  /// As in Conversion, of the signatures.
  const std::vector<std::string>& left_out() const { return left_out_; }

 private:
  const Model::Impl& source() const { return *signatures_[0].source; }
  bool is_same_format() const { return source().format == &target_; }
  Builder::Weights weights() const;
  VariableUse variables_of(const Model::Impl& model) const;
  void consider(const std::string& key, bool wanted);
  Graph lowered(const Signature& signature) const;
  ModelFile simplified(Signature& signature) const;
  void keep_original(const Sink& sink);

  const Format& target_;
  std::vector<Signature> signatures_;
  std::vector<std::string> left_out_;
};

}  // namespace nnferry
