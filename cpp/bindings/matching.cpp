// Matching, ranking and counting, for detection/engine in the Python package.
#include "detection/matching.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"
#include "bindings/coordinates.hpp"
#include "bindings/geometries.hpp"
#include "bindings/submodules.hpp"
#include "detection/curve_counts.hpp"
#include "detection/false_positives.hpp"
#include "detection/score_curves.hpp"

namespace boxscore::bindings {
namespace {

using namespace detection;

// Gives numpy the layouts of the core's records. This is not done when the module loads, because
// it imports numpy, and the command sets numpy's environment only after importing boxscore.
py::dtype register_record_types() {
  static const bool is_registered [[maybe_unused]] = [] {
    PYBIND11_NUMPY_DTYPE(RankedDetection, score, detection, rank, ranges, outcome);
    PYBIND11_NUMPY_DTYPE(MatchedPair, detection, object, word, criteria, overlap);
    PYBIND11_NUMPY_DTYPE(Overlap, detection, object, overlap);
    return true;
  }();
  return py::dtype::of<RankedDetection>();
}

// Views an array attribute. It must have the right type already, since a converted copy would not
// outlive this call.
template <class T>
std::span<const T> column(const py::handle& records, const char* name, size_t size) {
  const py::object array = records.attr(name);
  if (!py::isinstance<Array<T>>(array))
    throw py::type_error(describe(name, " has the wrong type or layout"));
  return view(py::reinterpret_borrow<Array<T>>(array), size, name);
}

ImageLabels to_labels(const py::handle& labels) {
  const size_t size = py::len(labels.attr("image"));
  return {column<int32_t>(labels, "image", size), column<int32_t>(labels, "category", size)};
}

// Areas with the array that they view.
struct HeldAreas {
  py::array array;
  Areas view;
};

// The detections' areas are coordinates, or a `BoxAreas`.
HeldAreas to_areas(const py::handle& inputs) {
  const py::object given = inputs.attr("detections").attr("area");
  const bool are_boxes = py::hasattr(given, "boxes");
  const HeldCoordinates values = to_coordinates(are_boxes ? given.attr("boxes") : given);
  return {values.array, {values.view, are_boxes}};
}

MatchInputs to_inputs(const py::handle& inputs, const Geometry& geometry, const Areas& areas) {
  const py::object objects = inputs.attr("objects"), detections = inputs.attr("detections");
  const size_t n = geometry.objects.size, m = geometry.detections.size;
  if (areas.size() != m) throw_input_error("area must hold ", m, " values, got ", areas.size());
  std::span<const uint32_t> presence;
  if (!inputs.attr("presence").is_none()) presence = column<uint32_t>(inputs, "presence", m);
  return {inputs.attr("images").cast<size_t>(),
          inputs.attr("categories").cast<size_t>(),
          {column<int32_t>(objects, "image", n), column<int32_t>(objects, "category", n),
           column<uint32_t>(objects, "ranges", n), column<bool>(objects, "is_reusable", n)},
          {column<int32_t>(detections, "image", m), column<int32_t>(detections, "category", m),
           column<double>(detections, "score", m), areas, presence},
          to_labels(inputs.attr("absent")),
          to_labels(inputs.attr("not_exhaustive"))};
}

Selection to_selection(const py::handle& inputs) {
  const py::object selection = inputs.attr("selection");
  return {selection.attr("class_agnostic").cast<bool>(), selection.attr("federated").cast<bool>(),
          selection.attr("max_per_class").cast<size_t>(),
          selection.attr("max_per_image").cast<size_t>()};
}

void check_criteria(Criteria criteria) {
  if (criteria.count() == 0 || criteria.ranges > kMaxRanges) {
    throw_input_error("there must be at least one threshold, and 1 to ", kMaxRanges,
                      " area ranges");
  }
}

Rules to_rules(const py::handle& inputs) {
  static const std::map<std::string, Rule> kRules{{"coco", Rule::coco},
                                                  {"voc", Rule::voc},
                                                  {"best_iou", Rule::best_iou},
                                                  {"ultralytics", Rule::ultralytics},
                                                  {"ultralytics_legacy", Rule::ultralytics_legacy},
                                                  {"open_images", Rule::open_images}};
  Rules rules{kRules.at(inputs.attr("rule").cast<std::string>()),
              inputs.attr("iou_thresholds").cast<std::vector<double>>(),
              inputs.attr("area_ranges").cast<std::vector<AreaRange>>()};
  check_criteria(rules.criteria());
  return rules;
}

py::array area_range_sets(const Array<double>& areas, const std::vector<AreaRange>& area_ranges) {
  check_criteria({area_ranges.size(), 1});
  Buffer<uint32_t> sets(areas.size());
  std::ranges::transform(view(areas), sets.begin(),
                         [&](double area) { return ranges_holding(area, area_ranges); });
  return to_array(std::move(sets));
}

py::tuple match(const py::object& inputs, const HeldGeometry& held, bool keep_pairs) {
  const HeldAreas areas = to_areas(inputs);
  const MatchInputs columns = to_inputs(inputs, held.geometry, areas.view);
  const Selection selection = to_selection(inputs);
  const Rules rules = to_rules(inputs);
  Matches matches = without_gil(
      [&] { return match_detections(columns, selection, held.geometry, rules, keep_pairs); });
  return py::make_tuple(to_array(std::move(matches.ranked)), to_array(std::move(matches.starts)),
                        to_array(std::move(matches.output.outcomes)),
                        to_array(std::move(matches.output.pairs)));
}

py::array object_counts(const Array<int32_t>& classes, const Array<uint32_t>& ranges,
                        py::ssize_t class_count, py::ssize_t range_count) {
  return to_array(count_objects(view(classes), view(ranges, classes.size(), "ranges"), class_count,
                                range_count),
                  {range_count, class_count});
}

py::array group_sizes(const Array<int32_t>& images, const Array<int32_t>& categories,
                      const Array<int32_t>& chosen_images, py::ssize_t class_count) {
  const ImageLabels records{view(images), view(categories, images.size(), "categories")};
  return to_array(
      without_gil([&] { return count_groups(records, view(chosen_images), class_count); }),
      {chosen_images.size(), class_count});
}

py::array overlaps(const py::object& inputs, const HeldGeometry& held, double threshold) {
  const HeldAreas areas = to_areas(inputs);
  const MatchInputs columns = to_inputs(inputs, held.geometry, areas.view);
  const Selection selection = to_selection(inputs);
  return to_array(
      without_gil([&] { return find_overlaps(columns, selection, held.geometry, threshold); }));
}

void check_starts(std::span<const int64_t> starts, size_t detections) {
  if (starts.empty() || starts.front() != 0 || static_cast<size_t>(starts.back()) != detections ||
      !std::is_sorted(starts.begin(), starts.end())) {
    throw_input_error("starts must rise from 0 to the number of detections");
  }
}

py::array rank(const Array<RankedDetection>& detections, const Array<int64_t>& starts) {
  check_starts(view(starts), detections.size());
  Buffer<RankedDetection> ranked;
  extend(ranked, view(detections));
  without_gil([&] { rank_classes(ranked, view(starts)); });
  return to_array(std::move(ranked));
}

Ranking to_ranking(const py::handle& matches) {
  const auto whole = [&](const char* name) { return py::len(matches.attr(name)); };
  const Ranking ranking{column<RankedDetection>(matches, "ranked", whole("ranked")),
                        column<int64_t>(matches, "starts", whole("starts")),
                        column<uint64_t>(matches, "outcomes", whole("outcomes")),
                        {whole("object_counts"), matches.attr("threshold_count").cast<size_t>()}};
  check_starts(ranking.starts, ranking.detections.size());
  check_criteria(ranking.criteria);
  return ranking;
}

py::tuple to_tuple(CurveCounts counts) {
  return py::make_tuple(
      to_array(std::move(counts.true_positives)), to_array(std::move(counts.lengths)),
      to_rows<int32_t>(std::move(counts.corners)), to_array(std::move(counts.scores)));
}

void check_limits(const std::vector<int64_t>& max_detections) {
  if (max_detections.empty()) throw_input_error("max_detections must not be empty");
}

py::tuple count(const py::object& matches, const std::vector<int64_t>& max_detections,
                bool with_scores) {
  check_limits(max_detections);
  const Ranking ranking = to_ranking(matches);
  return to_tuple(without_gil([&] { return count_curves(ranking, max_detections, with_scores); }));
}

Resamples to_resamples(const Ranking& ranking, const Array<uint32_t>& groups,
                       const Array<uint32_t>& weights) {
  const Resamples resamples{view(groups, ranking.detections.size(), "groups"),
                            view_as<std::array<uint32_t, kResamples>>(weights)};
  const auto lacks_weights = [&](uint32_t group) { return group >= resamples.weights.size(); };
  if (std::any_of(resamples.groups.begin(), resamples.groups.end(), lacks_weights)) {
    throw_input_error("weights must hold ", kResamples, " numbers for each group");
  }
  return resamples;
}

py::tuple count_resampled(const py::object& matches, const std::vector<int64_t>& max_detections,
                          const Array<uint32_t>& groups, const Array<uint32_t>& weights) {
  check_limits(max_detections);
  const Ranking ranking = to_ranking(matches);
  const Resamples resamples = to_resamples(ranking, groups, weights);
  return to_tuple(
      without_gil([&] { return count_resampled_curves(ranking, max_detections, resamples); }));
}

py::array false_positive_totals(const py::object& matches, int64_t max_detections,
                                const std::optional<Array<uint32_t>>& groups,
                                const std::optional<Array<uint32_t>>& weights) {
  const Ranking ranking = to_ranking(matches);
  std::optional<Resamples> resamples;
  if (groups && weights) resamples = to_resamples(ranking, *groups, *weights);
  return to_array(
      without_gil([&] { return count_false_positives(ranking, max_detections, resamples); }));
}

py::tuple score_curves(const py::object& matches, const std::vector<double>& thresholds,
                       const std::optional<Array<bool>>& is_kept) {
  const Ranking ranking = to_ranking(matches);
  std::span<const bool> kept;
  if (is_kept) kept = view(*is_kept, ranking.detections.size(), "is_kept");
  ScoreCurves curves = without_gil([&] { return sample_score_curves(ranking, thresholds, kept); });
  return py::make_tuple(to_array(std::move(curves.precision)),
                        to_array(std::move(curves.true_positives)));
}

py::array status(const py::object& matches, size_t criterion, size_t rows) {
  const Ranking ranking = to_ranking(matches);
  if (criterion >= ranking.criteria.count()) {
    throw_input_error("criterion must be below ", ranking.criteria.count(), ", got ", criterion);
  }
  return to_array_of<uint8_t>(without_gil([&] { return match_status(ranking, criterion, rows); }),
                              {static_cast<py::ssize_t>(rows)});
}

}  // namespace

void bind_matching(py::module_& module) {
  module.attr("MAX_RANGES") = kMaxRanges;
  module.attr("NO_OUTCOME") = Matcher::kNoOutcome;
  module.attr("RESAMPLES") = kResamples;
  module.def("register_record_types", register_record_types);
  module.def("ranges_holding", area_range_sets);
  module.def("match", match);
  module.def("count_objects", object_counts);
  module.def("count_groups", group_sizes);
  module.def("overlaps", overlaps);
  module.def("rank", rank);
  module.def("count", count);
  module.def("count_resampled", count_resampled);
  module.def("count_false_positives", false_positive_totals);
  module.def("sample_score_curves", score_curves);
  module.def("status", status);
}

}  // namespace boxscore::bindings
