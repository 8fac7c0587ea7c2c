#include "trace/pairing.h"

#include "ops/elementwise.h"

namespace nnferry::trace {
namespace {

/// Each parting, and each that turns out to be none, costs a run of what lies behind it.
constexpr int kMostPartings = 24, kMostErrors = 4, kMostRescaled = 256;
/// How many tensors are tried: of like magnitude, next in order, and whole after a sample of each.
constexpr int64_t kAlike = 12, kFollowing = 8, kMostRecorded = 256, kWholeTries = 3;

/// Samples of the same numbers differ a little from layout to layout.
constexpr double kClearly = 0.85;
/// A scale that leaves a tensor fewer steps than this is a fault and excuses nothing.
constexpr double kFewestSteps = 32;

double rms_of(const Tensor& numbers) { return distance(numbers, numbers).rms(); }

bool stands_for_itself(const Tensor& tensor) { return !is_float(tensor.dtype()) && tensor.quantization().empty(); }

/// The values from which a chain of unsettled ones leads to an output.
template <class IsSettled>
std::vector<bool> lost_values(const Side& side, const IsSettled& is_settled) {
  std::vector<bool> lost(side.count(), side.is_recording());
  for (const Port& port : side.outputs()) lost[port.value] = true;
  for (auto node = side.graph().nodes.rbegin(); node != side.graph().nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](ValueId id) { return lost[id] && !is_settled(id); })) continue;
    for (const ValueId id : node->inputs) {
      if (id != kNone && side.producer(id) != nullptr) lost[id] = true;
    }
  }
  for (ValueId id = 0; id < side.count(); ++id) lost[id] = lost[id] && !is_settled(id);
  return lost;
}

}  // namespace

Pairing::Pairing(const Side& guide, Side& subject, Arithmetic arithmetic, std::map<ValueId, ValueId> ports,
                 bool equalizes)
    : guide(guide),
      subject(subject),
      arithmetic(arithmetic),
      subject_(subject),
      ports_(std::move(ports)),
      equalizes_(equalizes),
      pairs_(subject.count()),
      claims_(guide.count()) {
  index_guide();
  std::vector<bool> is_stale(subject.count());
  for (const Port& port : subject.graph().inputs) {
    is_stale[port.value] = true;
    const auto twin = ports_.find(port.value);
    pairs_[port.value] = twin != ports_.end() ? measure(port.value, twin->second) : find_agreeing(port.value);
    if (pairs_[port.value]) ++claims_[guide.origin(pairs_[port.value]->guide)];
  }
  run(is_stale);
  std::vector<bool> is_cleared(subject.count());
  for (int partings = 0, errors = 0; partings < kMostPartings && errors < kMostErrors;) {
    auto parting = find_parting(lost_values(subject, [&](ValueId id) { return pairs_[id].has_value(); }),
                                lost_values(guide, [&](ValueId id) { return is_claimed(id); }));
    const bool is_masked = !parting;
    if (is_masked) parting = find_masked_parting(is_cleared);
    if (!parting) break;
    const auto before = count_agreeing();
    const ValueId id = parting->first;
    adopt(id, std::move(parting->second));
    run_behind(id);
    if (!is_masked || count_agreeing() >= before) {
      ++partings;
      continue;
    }
    // What follows needs the subject's own numbers, so they are right in their way.
    ++errors;
    is_cleared[id] = true;
    forget(id);
    subject_.compute(*subject.producer(id));
    run_behind(id);
  }
}

int64_t Pairing::count_agreeing() const {
  return std::ranges::count_if(pairs_, [](const auto& pair) { return pair && pair->agrees(); });
}

void Pairing::index_guide() {
  for (ValueId id = 0; id < guide.count(); ++id) {
    if (guide.graph().values[id].constant || !guide.numbers(id)) continue;
    const Tensor& numbers = guide.numbers(id);
    by_size_.push_back({numbers.size(), rms_of(numbers), id});
    by_count_[numbers.size()].push_back(id);
    if (guide.is_in_file(id)) by_name_.emplace(guide.name(id), id);
  }
  std::ranges::sort(by_size_);
}

Tensor Pairing::guide_numbers(ValueId twin, ValueId id) const {
  const Tensor stored = guide.tensor(twin), read = read_like(stored, subject.tensor(id));
  return read.quantization() == stored.quantization() ? guide.numbers(twin) : read.converted(DataType::Float32);
}

Tensor Pairing::wanted(ValueId id, const Pair& pair) const {
  return pair.rescaling.applied_to(rearranged(guide_numbers(pair.guide, id), pair.order, subject.numbers(id).shape()));
}

bool Pairing::must_be_equal(ValueId id, ValueId twin) const {
  const Tensor own = subject.tensor(id);
  return stands_for_itself(own) || (subject.rounding() == Rounding::Reference && arithmetic != Arithmetic::BytesApart &&
                                    is_integer(own.dtype()) && own.dtype() == guide.tensor(twin).dtype());
}

double Pairing::step(ValueId id, ValueId twin, const Distance& apart) const {
  if (arithmetic == Arithmetic::Same) return guide.step(twin) > 0 ? guide.step(twin) : subject.step(id);
  const double coarser = std::max(guide.step(twin), subject.step(id));
  const auto is_this = [&](const Port& port) { return subject.origin(port.value) == subject.origin(id); };
  return std::ranges::any_of(subject.outputs(), is_this) ? coarser : std::min(coarser, apart.largest / kFewestSteps);
}

Pair Pairing::measure(ValueId id, ValueId twin, AxisOrder order) const {
  Pair pair{.guide = twin, .order = std::move(order), .fits = true};
  Tensor expected = wanted(id, pair);
  pair.own = distance(expected, subject.numbers(id));
  if (pair.own.largest_gap > 0 && must_be_equal(id, twin)) return pair;
  if (equalizes_ && !ports_.contains(id)) {
    pair.rescaling = equalization(expected, subject.numbers(id), pair.own);
    expected = pair.rescaling.applied_to(expected);
    if (!pair.rescaling.factors.empty()) pair.own = distance(expected, subject.numbers(id));
  }
  pair.excess = excess(expected, subject.numbers(id), pair.own, step(id, twin, pair.own), arithmetic);
  return pair;
}

Pair Pairing::measure(ValueId id, ValueId twin) const {
  const Tensor& numbers = subject.numbers(id);
  if (numbers && guide.numbers(twin).size() == numbers.size()) {
    return measure(id, twin, align(guide_numbers(twin, id), numbers).order);
  }
  Pair pair{twin};
  const bool is_alike = subject.tensor(id).shape() == guide.tensor(twin).shape();  // and has nothing to compare
  pair.excess = is_alike ? 0 : kInfinity;
  return pair;
}

ValueId Pairing::namesake(ValueId id) const {
  const auto found = by_name_.find(subject.name(id));
  return found == by_name_.end() ? kNone : found->second;
}

ValueIds Pairing::candidates(ValueId id) const {
  const Tensor& numbers = subject.numbers(id);
  const auto same_count = by_count_.find(numbers.size());
  if (same_count == by_count_.end()) return {};
  const ValueIds& all = same_count->second;
  const auto next = std::ranges::lower_bound(all, latest_);
  ValueIds found(next, next + std::min(kFollowing, all.end() - next));
  // A recording has the stored integers, and so their magnitude.
  const Tensor stored = subject.tensor(id);
  const bool is_bare = guide.is_recording() && !stored.quantization().empty();
  for (const Tensor& tensor : {numbers, is_bare ? Tensor(stored.dtype(), stored.shape(), stored.buffer()) : Tensor()}) {
    if (!tensor) continue;
    const Entry own{tensor.size(), rms_of(tensor.converted(DataType::Float32)), 0};
    const int64_t middle = std::ranges::lower_bound(by_size_, own) - by_size_.begin();
    for (auto i = std::max<int64_t>(middle - kAlike, 0); i < std::min(middle + kAlike, std::ssize(by_size_)); ++i) {
      if (by_size_[i].count == own.count) found.push_back(by_size_[i].id);
    }
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::optional<Pair> Pairing::find_agreeing(ValueId id) const {
  if (!subject.numbers(id)) return {};
  ValueIds twins = candidates(id);
  const ValueId named = namesake(id);
  if (named != kNone && guide.numbers(named).size() == subject.numbers(id).size()) {
    // A name is taken at its word only where it could not be bettered: converters hand names on to other tensors.
    Pair pair = measure(id, named);
    if (pair.excess == 0 || (pair.agrees() && (guide.is_recording() || !pair.rescaling.factors.empty()))) return pair;
    if (std::ranges::count(twins, named) == 0) twins.push_back(named);
  }
  struct Try {
    std::tuple<double, bool, bool, bool> rank;
    ValueId twin;
    AxisOrder order;
  };
  std::vector<Try> tries;
  for (const ValueId twin : twins) {
    // Where both sides round alike, a wrong scale must not pass for a rounding of the numbers before it.
    if (arithmetic == Arithmetic::Same && subject.step(id) > 0 && is_float(guide.tensor(twin).dtype()) &&
        guide.step(twin) == 0 && !guide.is_recording() && guide.producer(twin) != nullptr) {
      continue;
    }
    auto [order, sample, unlikeness] = align(guide_numbers(twin, id), subject.numbers(id));
    const double gap = static_cast<float>(sample.rms_gap());
    tries.push_back({{gap, twin != named, !guide.is_in_file(twin), claims_[twin] > 0}, twin, std::move(order)});
  }
  std::ranges::stable_sort(tries, {}, &Try::rank);
  for (Try& tried : std::span(tries).first(std::min<size_t>(tries.size(), kWholeTries))) {
    if (std::get<0>(tried.rank) > std::get<0>(tries[0].rank) * 2) break;
    if (Pair pair = measure(id, tried.twin, std::move(tried.order)); pair.agrees()) return pair;
  }
  return {};
}

void Pairing::adopt(ValueId id, Pair pair) {
  const Tensor given = read_like(guide.tensor(pair.guide), subject.tensor(id)), own = subject.tensor(id);
  // Floats hold neither strings nor large integers.
  if (pair.fits && pair.own.largest_gap > 0 && (!stands_for_itself(own) || given.dtype() == own.dtype())) {
    subject_.replace(id, stands_for_itself(own) && stands_for_itself(given) ? rearranged(given, pair.order, own.shape())
                                                                            : wanted(id, pair));
  }
  ++claims_[guide.origin(pair.guide)];
  latest_ = pair.guide;
  pairs_[id] = std::move(pair);
}

void Pairing::forget(ValueId id) {
  if (const auto old = std::exchange(pairs_[id], {})) --claims_[guide.origin(old->guide)];
}

void Pairing::run_behind(ValueId id) {
  std::vector<bool> is_stale(subject.count());
  is_stale[id] = true;
  run(std::move(is_stale));
}

/// Computes and pairs all that depends on the stale values.
void Pairing::run(std::vector<bool> is_stale) {
  for (const Node& node : subject.graph().nodes) {
    const auto has_changed = [&](ValueId id) { return id != kNone && is_stale[id]; };
    if (std::ranges::none_of(node.inputs, has_changed) && subject.tensor(node.output())) continue;
    subject_.compute(node);
    for (const ValueId id : node.outputs) {
      is_stale[id] = true;
      forget(id);
      if (!subject.is_in_file(id)) continue;
      const auto output = ports_.find(id);
      std::optional<Pair> pair = output != ports_.end() ? measure(id, output->second) : find_agreeing(id);
      if (pair && !pair->agrees()) pair.reset();
      // Only a recording's names are beyond doubt.
      if (!pair && guide.is_recording() && namesake(id) != kNone) pair = measure(id, namesake(id));
      if (pair) adopt(id, *std::move(pair));
    }
  }
}

/// Two lost tensors are counterparts if each is the nearest to the other, among the next few of their size.
Pairing::Found Pairing::find_parting(std::vector<bool> is_lost, const std::vector<bool>& twin_is_lost) const {
  // What a quantised guide has is the rounded and clipped tensor, and not the one before it.
  for (const Node& node : subject.graph().nodes) {
    const ValueId before = node.inputs[0];
    if (arithmetic == Arithmetic::Same && node.op.is<Cast>() && subject.step(node.output()) > 0 &&
        subject.step(before) == 0 && !ports_.contains(before))
      is_lost[before] = false;
  }
  std::map<int64_t, ValueIds> lost, twins;
  for (ValueId id = 0; id < subject.count(); ++id) {
    if (is_lost[id] && subject.is_in_file(id) && subject.numbers(id)) lost[subject.numbers(id).size()].push_back(id);
  }
  for (const auto& [count, ids] : by_count_) {
    std::ranges::copy_if(ids, std::back_inserter(twins[count]), [&](ValueId id) { return twin_is_lost[id]; });
  }
  const auto gap = [&](ValueId id, ValueId twin) {
    return std::pair(align(guide_numbers(twin, id), subject.numbers(id)).unlikeness, !guide.is_in_file(twin));
  };
  const int64_t reach = guide.is_recording() ? kMostRecorded : 2 * kFollowing;
  for (ValueId id = 0; id < subject.count(); ++id) {
    if (!is_lost[id] || !subject.is_in_file(id) || subject.producer(id) == nullptr) continue;
    if (const auto output = ports_.find(id); output != ports_.end()) return {{id, measure(id, output->second)}};
    const int64_t count = subject.numbers(id).size();
    ValueIds near(twins[count].begin(), twins[count].begin() + std::min(reach, std::ssize(twins[count])));
    // A rounding that the guide does not have stands for the tensor that it rounds.
    const Node* cast = subject.producer(subject.origin(id));
    if (arithmetic != Arithmetic::Same && cast != nullptr && cast->op.is<Cast>() && pairs_[cast->inputs[0]] &&
        pairs_[cast->inputs[0]]->fits) {
      near.push_back(pairs_[cast->inputs[0]]->guide);
    }
    if (near.empty()) continue;
    const ValueId twin = std::ranges::min(near, {}, [&](ValueId other) { return gap(id, other); });
    const auto rivals = std::span(std::ranges::lower_bound(lost[count], id), lost[count].end());
    const auto is_nearer = [&, own = gap(id, twin).first](ValueId rival) {
      return gap(rival, twin).first < kClearly * own;
    };
    if (std::ranges::none_of(rivals.first(std::min<size_t>(rivals.size(), reach)), is_nearer))
      return {{id, measure(id, twin)}};
  }
  return {};
}

/// A saturated softmax, or the wide allowance of 8 bits, lets later layers agree although this one is wrong.
Pairing::Found Pairing::find_masked_parting(std::vector<bool>& is_cleared) const {
  std::vector<bool> is_open(subject.count()), twin_is_open(guide.count());
  for (ValueId id = 0; id < guide.count(); ++id) twin_is_open[id] = guide.is_in_file(id) && !is_claimed(id);
  for (int tries = 0; tries < kMostRescaled; ++tries) {
    for (ValueId id = 0; id < subject.count(); ++id)
      is_open[id] = !pairs_[id] && !pairs_[subject.origin(id)] && !is_cleared[id];
    Found found = find_parting(is_open, twin_is_open);
    if (!found || arithmetic != Arithmetic::BytesApart) return found;
    const auto& [id, pair] = *found;
    if (!pair.fits || !may_be_rescaled(wanted(id, pair), subject.numbers(id), pair.own)) return found;
    is_cleared[id] = true;
  }
  return {};
}

}  // namespace nnferry::trace
