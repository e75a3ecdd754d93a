// Lanczos alone stalls where the wanted eigenvalues crowd together, as on chains and grids. So it runs in
// rounds on a Chebyshev polynomial of the matrix, which each round's estimates sharpen (Zhou and Saad, 2007).
// It also sees one vector of each eigenspace only, so the space left over is then searched from new starts.
#include "data/encodings/eigenpairs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/random.hpp"

namespace graft {
namespace {

using Vector = std::vector<double>;

constexpr double kRounding = 1e-11;  // the least residual asked for, over the width of the spectrum
constexpr double kGain = 1000;       // of a filter at the largest eigenvalue; more would drown the others
constexpr double kMargin = 0.25;     // how far a filter passes beyond the wanted part, over its width
constexpr int kShortRound = 4, kSearchRound = 8, kLongRound = 40;  // restarts

double dot(std::span<const double> x, std::span<const double> y) {
  return std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0);
}

void add_multiple(std::span<double> sum, double factor, std::span<const double> x) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * x[i];
}

// The Chebyshev polynomial that stays within ±1 on [lower, cut] and rises steeply above it.
struct Filter {
  double lower, cut;
  int64_t degree = 1;

  double scaled(double value) const { return (2 * value - lower - cut) / (cut - lower); }
  // The largest argument that gives `filtered`.
  double inverse(double filtered) const {
    const double x = filtered > 1 ? std::cosh(std::acosh(filtered) / degree)
                                  : std::cos(std::acos(std::max(filtered, -1.0)) / degree);
    return (x * (cut - lower) + lower + cut) / 2;
  }
};

class Search {
 public:
  explicit Search(Eigenproblem problem)
      : problem_(std::move(problem)), filter_{problem_.lower, problem_.upper}, left_(problem_.max_products) {}

  Eigenpairs run() {
    std::vector<Eigenpair>& found = problem_.known;
    const auto first = std::ssize(found);
    bool converged = converge(problem_.count, random_vector(), problem_.upper);
    // A second vector of an eigenvalue is about as hard to bring out as the first was.
    const int64_t steps = (problem_.max_products - left_) / filter_.degree;
    const auto restarts = static_cast<int>(std::clamp<int64_t>(steps / basis(1), kSearchRound, kLongRound));
    while (converged && found.back().value < problem_.upper - tolerance_) {
      if (left_ < filter_.degree * basis(1)) {
        converged = false;
        break;
      }
      Eigenpair other = std::move(round(1, random_vector(), restarts)[0]);
      if (other.value <= found.back().value + tolerance_) break;
      converged = converge(1, std::move(other.vector), found.back().value);
      std::ranges::stable_sort(found.begin() + first, found.end(), std::greater(), &Eigenpair::value);
      found.pop_back();
    }
    found.erase(found.begin(), found.begin() + first);
    return {std::move(found), converged};
  }

 private:
  static int basis(int count) { return 2 * count + 10; }

  Vector random_vector() {
    Vector vector(problem_.rows);
    for (double& entry : vector) entry = random_.uniform() - 0.5;
    return vector;
  }

  void deflate(std::span<double> x) const {
    for (const Eigenpair& pair : problem_.known) add_multiple(x, -dot(pair.vector, x), pair.vector);
  }

  // y = (filter(A) + 2) x, away from the known vectors. The shift keeps all the rest above their 0.
  void filtered_product(std::span<const double> x, std::span<double> y) {
    current_.assign(x.begin(), x.end());
    deflate(current_);
    previous_.assign(x.size(), 0);
    const double offset = filter_.scaled(0), slope = 2 / (filter_.cut - filter_.lower);
    for (int64_t step = 0; step < filter_.degree; ++step) {
      problem_.product(current_, y);
      const double twice = step == 0 ? 1 : 2;
      for (size_t i = 0; i < y.size(); ++i)
        previous_[i] = twice * (slope * y[i] + offset * current_[i]) - previous_[i];
      std::swap(previous_, current_);
    }
    for (size_t i = 0; i < y.size(); ++i) y[i] = current_[i] + 2 * x[i];
    deflate(y);
    left_ -= filter_.degree;
  }

  // The values are estimates of the matrix's own, from below.
  std::vector<Eigenpair> round(int count, Vector start, int restarts) {
    const int64_t affordable = (left_ / filter_.degree - basis(count)) / (basis(count) - count);
    const LanczosRun run{count, basis(count), static_cast<int>(std::clamp<int64_t>(affordable, 0, restarts)),
                         tolerance_ / width() / 10};
    auto pairs = lanczos([this](auto x, auto y) { filtered_product(x, y); }, std::move(start), run);
    for (Eigenpair& pair : pairs) pair.value = filter_.inverse(pair.value - 2);
    return pairs;
  }

  // Sets the value to the vector's Rayleigh quotient, and returns the length of the residual.
  double measure(Eigenpair& pair) {
    Vector& residual = current_;
    problem_.product(pair.vector, residual);
    --left_;
    pair.value = dot(pair.vector, residual);
    add_multiple(residual, -pair.value, pair.vector);
    deflate(residual);
    return std::sqrt(dot(residual, residual));
  }

  // Adds `count` pairs to the known ones, and returns whether they converged. The filter goes on passing
  // all above `wanted`, for the searches that follow.
  bool converge(int count, Vector start, double wanted) {
    for (int restarts = kShortRound;;) {
      std::vector<Eigenpair> pairs = round(count, std::move(start), restarts);
      const double least = std::min(pairs.back().value, wanted);
      double top = problem_.known.empty() ? least : problem_.known.front().value, worst = 0;
      for (Eigenpair& pair : pairs) {
        const double residual = measure(pair);
        worst = std::max(worst, residual);
        top = std::max(top, std::min(pair.value + residual, problem_.upper));
      }
      const double reach = std::max(top - least, kRounding * width());
      tolerance_ =
          std::max(problem_.tolerance * std::min(reach, least - problem_.lower), kRounding * width());
      // A last round with a weaker filter would undo more than it gained.
      if (worst <= tolerance_ || left_ < 2 * basis(count) * filter_.degree) {
        std::ranges::stable_sort(pairs, std::greater(), &Eigenpair::value);
        std::ranges::move(pairs, std::back_inserter(problem_.known));
        return worst <= tolerance_;
      }
      const int64_t degree = filter_.degree;
      sharpen(least, reach, count);
      // A new round forgets its basis, which is only worth it while the filter still improves.
      restarts = filter_.degree > 2 * degree ? kShortRound : kLongRound;
      start = Vector(problem_.rows);
      for (const Eigenpair& pair : pairs) add_multiple(start, 1, pair.vector);
    }
  }

  void sharpen(double least, double reach, int count) {
    const double room = std::max(least - problem_.lower, kRounding * width());
    filter_.cut = problem_.lower + std::max(room - kMargin * reach, room / 2);
    const double ideal = std::acosh(kGain) / std::acosh(filter_.scaled(problem_.lower + room + reach));
    // Early estimates can be wrong, and the budget must pay for a basis and a restart.
    const int64_t most = std::min(32 * filter_.degree, left_ / (2 * basis(count)));
    filter_.degree = static_cast<int64_t>(std::clamp<double>(ideal, 1, most));
  }

  double width() const { return problem_.upper - problem_.lower; }

  Eigenproblem problem_;
  Filter filter_;
  int64_t left_;  // products
  double tolerance_ = kRounding * width();
  Random random_{0, Purpose::generated_data};
  Vector previous_, current_;
};

}  // namespace

Eigenpairs largest_eigenpairs(Eigenproblem problem) { return Search(std::move(problem)).run(); }

}  // namespace graft
