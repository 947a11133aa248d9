// Matching, ranking and counting. Arrays of records cross as rows of bytes, and Python gives them
// their structured dtypes.
#include "detection/matching.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/geometries.hpp"
#include "bindings/submodules.hpp"
#include "detection/curve_counts.hpp"

namespace boxscore::bindings {
namespace {

using namespace detection;

static_assert(sizeof(Ranked) == 24 && sizeof(Pair) == 32 && sizeof(Overlap) == 16);

// A column of a Python scene, which must be ready as it is: a converted copy would not outlive
// this.
template <class T>
std::span<const T> column(const py::handle& side, const char* name, size_t size) {
  const py::object array = side.attr(name);
  if (!py::isinstance<Array<T>>(array))
    throw py::type_error(describe(name, " has the wrong type or layout"));
  return view(py::reinterpret_borrow<Array<T>>(array), size, name);
}

ImageLabels to_labels(const py::handle& labels) {
  const size_t size = py::len(labels.attr("image"));
  return {column<int32_t>(labels, "image", size), column<int32_t>(labels, "category", size)};
}

Scene to_scene(const py::handle& scene, const Geometry& geometry) {
  const py::object objects = scene.attr("objects"), detections = scene.attr("detections");
  const size_t n = geometry.objects.size, m = geometry.detections.size;
  return {scene.attr("images").cast<size_t>(),
          scene.attr("categories").cast<size_t>(),
          {column<int32_t>(objects, "image", n), column<int32_t>(objects, "category", n),
           column<uint32_t>(objects, "ranges", n), column<bool>(objects, "is_reusable", n)},
          {column<int32_t>(detections, "image", m), column<int32_t>(detections, "category", m),
           column<double>(detections, "score", m), column<double>(detections, "area", m)},
          to_labels(scene.attr("absent")),
          to_labels(scene.attr("not_exhaustive"))};
}

Selection to_selection(const py::handle& selection) {
  const auto [class_agnostic, federated, class_cap, image_cap] =
      selection.cast<std::tuple<bool, bool, size_t, size_t>>();
  return {class_agnostic, federated, class_cap, image_cap};
}

py::tuple match(const py::object& scene, const py::object& selection, const HeldGeometry& held,
                const std::string& rule, std::vector<double> thresholds,
                std::vector<std::array<double, 2>> area_ranges, bool keep_pairs) {
  static const std::map<std::string, Rule> kRules{
      {"coco", Rule::coco}, {"voc", Rule::voc}, {"best_iou", Rule::best_iou}};
  const Rules rules{kRules.at(rule), std::move(thresholds), std::move(area_ranges)};
  if (rules.lanes().count() == 0 || rules.lanes().ranges > kMaxRanges) {
    throw_input_error("matching takes at least one threshold, and 1 to ", kMaxRanges,
                      " area ranges");
  }
  const Scene columns = to_scene(scene, held.geometry);
  const Selection chosen = to_selection(selection);
  Matches found =
      without_gil([&] { return match_scene(columns, chosen, held.geometry, rules, keep_pairs); });
  return py::make_tuple(to_rows<uint8_t>(std::move(found.ranked)),
                        to_array(std::move(found.starts)),
                        to_array(std::move(found.findings.outcomes)),
                        to_rows<uint8_t>(std::move(found.findings.pairs)));
}

py::array overlaps(const py::object& scene, const py::object& selection, const HeldGeometry& held,
                   double least) {
  const Scene columns = to_scene(scene, held.geometry);
  const Selection chosen = to_selection(selection);
  return to_rows<uint8_t>(
      without_gil([&] { return find_overlaps(columns, chosen, held.geometry, least); }));
}

std::span<const int64_t> checked_starts(const Array<int64_t>& array, size_t detections) {
  const auto starts = view(array);
  if (starts.empty() || starts.front() != 0 || static_cast<size_t>(starts.back()) != detections ||
      !std::is_sorted(starts.begin(), starts.end())) {
    throw_input_error("starts must rise from 0 to the number of detections");
  }
  return starts;
}

py::array rank(const Array<uint8_t>& detections, const Array<int64_t>& starts) {
  Buffer<Ranked> ranked;
  extend(ranked, view_as<Ranked>(detections));
  without_gil([&] { rank_classes(ranked, checked_starts(starts, ranked.size())); });
  return to_rows<uint8_t>(std::move(ranked));
}

Ranking to_ranking(const Array<uint8_t>& detections, const Array<int64_t>& starts,
                   const Array<uint64_t>& outcomes, Lanes lanes) {
  if (lanes.count() == 0 || lanes.ranges > kMaxRanges) {
    throw_input_error("counting takes at least one threshold, and 1 to ", kMaxRanges,
                      " area ranges");
  }
  const auto ranked = view_as<Ranked>(detections);
  return {ranked, checked_starts(starts, ranked.size()), view(outcomes), lanes};
}

Resamples to_resamples(const Array<uint32_t>& images, const Array<uint32_t>& copies,
                       size_t detections) {
  const Resamples resamples{view(images, detections, "images"),
                            view_as<std::array<uint32_t, kResamples>>(copies)};
  if (detections > 0 && *std::max_element(resamples.images.begin(), resamples.images.end()) >=
                            resamples.copies.size()) {
    throw_input_error("copies must hold ", kResamples, " numbers for each image");
  }
  return resamples;
}

py::tuple count(const Array<uint8_t>& detections, const Array<int64_t>& starts,
                const Array<uint64_t>& outcomes, size_t ranges, size_t thresholds,
                const std::vector<int64_t>& caps, bool with_scores,
                const std::optional<std::pair<Array<uint32_t>, Array<uint32_t>>>& resamples) {
  const Ranking ranking = to_ranking(detections, starts, outcomes, {ranges, thresholds});
  if (caps.empty()) throw_input_error("counting takes at least one cap");
  Counts counts = without_gil([&] {
    if (!resamples) return count_ranking(ranking, caps, with_scores);
    return count_resamples(
        ranking, caps,
        to_resamples(resamples->first, resamples->second, ranking.detections.size()));
  });
  return py::make_tuple(to_array(std::move(counts.hits)), to_array(std::move(counts.lengths)),
                        to_rows<int32_t>(std::move(counts.corners)),
                        with_scores ? to_array(std::move(counts.scores)) : py::object(py::none()));
}

py::array fates(const Array<uint8_t>& detections, const Array<int64_t>& starts,
                const Array<uint64_t>& outcomes, size_t ranges, size_t thresholds, size_t threshold,
                size_t rows) {
  const Ranking ranking = to_ranking(detections, starts, outcomes, {ranges, thresholds});
  if (threshold >= thresholds)
    throw_input_error("threshold must be below ", thresholds, ", got ", threshold);
  return to_array_of<uint8_t>(without_gil([&] { return find_fates(ranking, threshold, rows); }),
                              {static_cast<py::ssize_t>(rows)});
}

}  // namespace

void bind_matching(py::module_& module) {
  module.attr("MAX_RANGES") = kMaxRanges;
  module.attr("NO_OUTCOME") = Matcher::kNoOutcome;
  module.attr("RESAMPLES") = kResamples;
  module.def("match", match);
  module.def("overlaps", overlaps);
  module.def("rank", rank);
  module.def("count", count);
  module.def("fates", fates);
  module.def("order_by_score", [](const Array<double>& scores) {
    return to_array(without_gil([&] { return order_by_score(view(scores)); }));
  });
}

}  // namespace boxscore::bindings
