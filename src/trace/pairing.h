// Which tensors of two sides stand for each other.
//
// The subject runs operator by operator. Wherever a result agrees with a tensor of the guide, it is replaced by that,
// so that rounding never adds up and each pair shows the error of its own layer. A result that agrees with nothing is
// either wrong, or a step that the other side does not take. It is the second if what follows agrees again. Of those
// from which disagreement runs unbroken to an output, the first that has a counterpart is where the sides part. It is
// replaced too, and the search goes on behind it. Last, counterparts whose difference reaches no output are tried:
// they part too if what follows agrees no less for the replacement.
#pragma once

#include <map>
#include <optional>

#include "trace/allowance.h"
#include "trace/side.h"

namespace nnferry::trace {

struct Pair {
  ValueId guide = kNone;
  AxisOrder order;
  Rescaling rescaling;
  Distance own;
  /// Its distance over what rounding explains.
  double excess = kInfinity;
  bool fits = false;  ///< Whether both have as many elements.

  bool agrees() const { return excess <= 1; }
};

class Pairing {
 public:
  /// Both sides have been fed, and the guide has run. `ports` maps inputs and outputs of the subject to the guide's.
  /// If it `equalizes`, tensors may differ by a factor per channel.
  Pairing(const Side& guide, Side& subject, Arithmetic arithmetic, std::map<ValueId, ValueId> ports, bool equalizes);

  const Side& guide;
  const Side& subject;
  const Arithmetic arithmetic;

  /// By the subject's value.
  const std::optional<Pair>& pair(ValueId id) const { return pairs_[id]; }
  /// Whether a result of the subject is paired with this value of the guide, or with one of the same numbers.
  bool is_claimed(ValueId id) const { return claims_[guide.origin(id)] > 0; }
  /// The guide's numbers, read, laid out and equalised as the subject's are.
  Tensor wanted(ValueId id, const Pair& pair) const;

 private:
  using Found = std::optional<std::pair<ValueId, Pair>>;
  struct Entry {
    int64_t count;
    double rms;
    ValueId id;

    auto operator<=>(const Entry&) const = default;
  };

  int64_t count_agreeing() const;
  void index_guide();
  Tensor guide_numbers(ValueId twin, ValueId id) const;
  Pair measure(ValueId id, ValueId twin, AxisOrder order) const;
  Pair measure(ValueId id, ValueId twin) const;
  bool must_be_equal(ValueId id, ValueId twin) const;
  double step(ValueId id, ValueId twin, const Distance& apart) const;
  ValueId namesake(ValueId id) const;
  ValueIds candidates(ValueId id) const;
  std::optional<Pair> find_agreeing(ValueId id) const;
  void adopt(ValueId id, Pair pair);
  void forget(ValueId id);
  void run(std::vector<bool> is_stale);
  void run_behind(ValueId id);
  Found find_parting(std::vector<bool> is_lost, const std::vector<bool>& twin_is_lost) const;
  Found find_masked_parting(std::vector<bool>& is_cleared) const;

  Side& subject_;
  std::map<ValueId, ValueId> ports_;
  bool equalizes_;
  std::vector<std::optional<Pair>> pairs_;
  std::vector<int> claims_;
  ValueId latest_ = 0;  ///< In the guide, of the last pair.
  std::vector<Entry> by_size_;
  std::map<int64_t, ValueIds> by_count_;
  std::map<std::string_view, ValueId> by_name_;
};

}  // namespace nnferry::trace
