// pycocotools' `evalImgs`: writing it for a whole scene or for one group, and reading it back as
// detections to rank.
#include <pybind11/stl.h>

#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "bindings/arrays.hpp"
#include "bindings/record_writer.hpp"
#include "bindings/submodules.hpp"
#include "detection/geometries.hpp"
#include "detection/ranking.hpp"

namespace boxscore::bindings {
namespace {

using namespace detection;

// For each row of one side, the place of its image and of its category, and its id.
using SideColumns = std::tuple<Array<int32_t>, Array<int32_t>, py::list>;

// The groups of a scene that has been matched, and whose rows all take part.
class SceneGroups {
 public:
  SceneGroups(py::list images, py::list classes)
      : images_(std::move(images)),
        classes_(std::move(classes)),
        numbers_(images_.size() * classes_.size(), 0) {}

  void add_objects(const SideColumns& side, const Array<uint32_t>& ranges) {
    const py::list& ids = std::get<2>(side);
    const auto image = view(std::get<0>(side), ids.size(), "images");
    const auto category = view(std::get<1>(side), ids.size(), "categories");
    const auto counts_in = view(ranges, ids.size(), "ranges");
    std::vector<uint32_t> rows(ids.size());  // Pooled categories follow one another.
    std::iota(rows.begin(), rows.end(), 0);
    std::stable_sort(rows.begin(), rows.end(),
                     [&](uint32_t a, uint32_t b) { return category[a] < category[b]; });
    object_positions_.resize(ids.size());
    for (const uint32_t row : rows) {
      auto& members = group_of(image[row], category[row]).objects;
      object_positions_[row] = members.size();
      members.push_back({ids[row], counts_in[row]});
    }
  }

  // The objects must have been added.
  void add_detections(const SideColumns& side, std::span<const RankedDetection> ranking,
                      std::span<const MatchedPair> pairs) {
    const py::list& ids = std::get<2>(side);
    const auto image = view(std::get<0>(side), ids.size(), "images");
    const auto category = view(std::get<1>(side), ids.size(), "categories");
    std::vector<uint32_t> positions(ids.size());
    for (const RankedDetection& ranked : ranking) {
      const uint32_t row = ranked.detection;
      positions.at(row) = ranked.rank;
      group_of(image[row], category[row])
          .detections.push_back({ids[row], ranked.ranges, py::float_(ranked.score)});
    }
    for (MatchedPair pair : pairs) {
      const uint32_t row = std::exchange(pair.detection, positions.at(pair.detection));
      pair.object = object_positions_.at(pair.object);
      group_of(image[row], category[row]).pairs.push_back(pair);
    }
  }

  // By class, then area range, then image, with None for a group that holds nothing.
  py::list write(RecordWriter& writer, const py::list& area_ranges) const {
    const size_t images = images_.size(), ranges = area_ranges.size();
    py::list records(numbers_.size() * ranges);
    for (size_t slot = 0; slot < numbers_.size(); ++slot) {
      for (size_t range = 0; range < ranges; ++range) {
        py::object record = py::none();
        if (numbers_[slot] > 0) {
          record = writer.write(groups_[numbers_[slot] - 1], range, py::object(area_ranges[range]));
        }
        const size_t at = (slot / images * ranges + range) * images + slot % images;
        PyList_SET_ITEM(records.ptr(), at, record.release().ptr());
      }
      if (slot % 1024 == 0) check_interrupt();
    }
    return records;
  }

 private:
  MatchedGroup& group_of(size_t image, size_t category) {
    const size_t class_index = classes_.size() == 1 ? 0 : category;
    uint32_t& number = numbers_.at(class_index * images_.size() + image);
    if (number == 0) {
      groups_.push_back({images_[image], classes_[class_index], {}, {}, {}});
      number = groups_.size();
    }
    return groups_[number - 1];
  }

  py::list images_, classes_;
  std::vector<uint32_t> numbers_;  // By class and image: that of its group from 1, or 0.
  std::vector<MatchedGroup> groups_;
  std::vector<uint32_t> object_positions_;
};

py::list write_scene(const std::tuple<py::list, py::list, py::list, py::object>& labels,
                     size_t thresholds, const SideColumns& objects,
                     const Array<uint32_t>& object_ranges, const SideColumns& detections,
                     const Array<RankedDetection>& ranking, const Array<MatchedPair>& pairs) {
  const auto& [images, classes, area_ranges, cap] = labels;
  SceneGroups groups(images, classes);
  groups.add_objects(objects, object_ranges);
  groups.add_detections(detections, view(ranking), view(pairs));
  RecordWriter writer(thresholds, cap);
  return groups.write(writer, area_ranges);
}

Buffer<MatchedPair> match(const MatchedGroup& group, const bool* is_crowd,
                          const Cast<double>& overlaps, const Rules& rules) {
  const size_t objects = group.objects.size(), detections = group.detections.size();
  if (overlaps.size() == 0 || objects == 0 || detections == 0) return {};
  if (overlaps.ndim() != 2 || std::cmp_less(overlaps.shape(0), detections) ||
      std::cmp_not_equal(overlaps.shape(1), objects)) {
    throw_input_error("ious must have a row for each of the ", detections,
                      " detections and a column for each of the ", objects, " objects");
  }
  const std::span values(overlaps.data(), detections * objects);
  if (std::any_of(values.begin(), values.end(), [](double v) { return std::isnan(v); })) {
    throw_input_error("ious must not hold NaN");
  }
  std::vector<int64_t> columns(objects), row_starts;
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<Matcher::Member> members;
  for (uint32_t row = 0; row < detections; ++row) {
    row_starts.push_back(static_cast<int64_t>(row * objects));
    members.push_back({row, Matcher::kNoOutcome});
  }
  const std::vector<uint32_t> rows(columns.begin(), columns.end());
  std::vector<uint32_t> ranges(objects);
  for (const uint32_t row : rows) ranges[row] = group.objects[row].ranges;

  const Objects all{{}, {}, ranges, {is_crowd, objects}};
  const CriterionMasks sets(rules);
  MatchOutput output;
  Matcher(all, table_geometry(values, columns, row_starts), rules, sets, true)
      .match(rows, members, output);
  return std::move(output.pairs);
}

py::dict match_group(const std::tuple<py::object, py::object, py::object, py::object>& labels,
                     std::vector<double> thresholds,
                     const std::vector<std::tuple<py::object, double, bool, bool>>& objects,
                     const std::vector<std::tuple<py::object, double, py::object>>& detections,
                     const py::object& overlaps) {
  if (thresholds.empty()) throw_input_error("there must be at least one threshold");
  const auto& [image, category, area_range, cap] = labels;
  const auto ends = area_range.cast<AreaRange>();
  const auto holds = [&](double area) { return ranges_holding(area, {&ends, 1}); };

  MatchedGroup group{image, category, {}, {}, {}};
  const auto are_crowds = std::make_unique<bool[]>(objects.size());
  for (const auto& [id, area, is_ignored, is_crowd] : objects) {
    are_crowds[group.objects.size()] = is_crowd;
    group.objects.push_back({id, is_ignored ? 0 : holds(area)});
  }
  for (const auto& [id, area, score] : detections) {
    group.detections.push_back({id, holds(area), score});
  }
  RecordWriter writer(thresholds.size(), cap);
  if (py::len(overlaps) > 0) {
    const Rules rules{Rule::coco, std::move(thresholds), {ends}};
    group.pairs = match(group, are_crowds.get(), Cast<double>(overlaps), rules);
  }
  return writer.write(group, 0, area_range);
}

// The records of one area range, as a ranking whose criteria are the thresholds.
class RecordReader {
 public:
  explicit RecordReader(size_t thresholds) : criteria_{1, thresholds} {}

  void add(const py::object& record, int64_t place) {
    const py::list scores(record[keys().scores]);
    const auto matches = take_as<Cast<double>>(record[keys().detection_matches]);
    const auto is_ignored = take_as<Cast<bool>>(record[keys().detection_ignored]);
    const size_t size = scores.size(), cells = size * criteria_.thresholds;
    if (std::cmp_not_equal(matches.size(), cells) || std::cmp_not_equal(is_ignored.size(), cells)) {
      throw_input_error(
          "evalImgs[", place, "]: dtMatches and dtIgnore must have a row for each of the ",
          criteria_.thresholds, " iouThrs and a column for each of the ", size, " dtScores");
    }
    for (uint32_t rank = 0; rank < size; ++rank) {
      const double score = py::float_(scores[rank]);
      if (!std::isfinite(score))
        throw_input_error("evalImgs[", place, "]: a score must be finite, got ", score);
      add_detection({score, 0, rank, 1, Matcher::kNoOutcome}, matches.data() + rank,
                    is_ignored.data() + rank, size);
    }
    const py::object flags = record[keys().object_ignored];
    if (py::len(flags) == 0) return;
    const auto object_ignored = take_as<Cast<int64_t>>(flags);
    counted_ += std::count(object_ignored.data(), object_ignored.data() + object_ignored.size(), 0);
  }

  void end_class() {
    starts_.push_back(std::ssize(detections_));
    objects_.push_back(std::exchange(counted_, 0));
  }

  py::tuple finish() {
    return py::make_tuple(to_array(std::move(detections_)), to_array(std::move(starts_)),
                          to_array(std::move(outcomes_)), to_array(std::move(objects_)));
  }

 private:
  void add_detection(RankedDetection detection, const double* matches, const bool* is_ignored,
                     size_t stride) {
    const size_t words = criteria_.words(), first = outcomes_.size();
    outcomes_.resize(first + 2 * words, 0);
    size_t hits = 0, ignored = 0;
    for (size_t t = 0; t < criteria_.thresholds; ++t) {
      const uint64_t ignored_here = is_ignored[t * stride] ? 1 : 0;
      const uint64_t hit = matches[t * stride] != 0 ? 1 - ignored_here : 0;
      outcomes_[first + t / 64] |= hit << t % 64;
      outcomes_[first + words + t / 64] |= ignored_here << t % 64;
      hits += hit;
      ignored += ignored_here;
    }
    // A plain miss needs no outcome, and nor does a detection that is ignored throughout.
    if (ignored == criteria_.thresholds) detection.ranges = 0;
    if (hits + ignored == 0 || detection.ranges == 0) {
      outcomes_.resize(first);
    } else {
      detection.outcome = first / (2 * words);
    }
    detections_.push_back(detection);
  }

  Criteria criteria_;
  Buffer<RankedDetection> detections_;
  Buffer<uint64_t> outcomes_;
  Buffer<int64_t> starts_{0}, objects_;
  int64_t counted_ = 0;  // The objects of the current class that are not ignored.
};

// The area ranges are read side by side, since the records of one group lie together in memory.
py::list read(const py::list& records, const Array<int64_t>& places, size_t thresholds) {
  if (thresholds == 0) throw_input_error("there must be at least one threshold");
  const auto place = places.unchecked<3>();
  std::vector readers(place.shape(2), RecordReader(thresholds));
  for (py::ssize_t k = 0; k < place.shape(0); ++k) {
    for (py::ssize_t image = 0; image < place.shape(1); ++image) {
      for (py::ssize_t range = 0; range < place.shape(2); ++range) {
        const int64_t at = place(k, image, range);
        if (at < 0) continue;
        const py::object record = records[at];
        if (!record.is_none()) readers[range].add(record, at);
      }
    }
    for (RecordReader& reader : readers) reader.end_class();
    check_interrupt();
  }
  py::list rankings;
  for (RecordReader& reader : readers) rankings.append(reader.finish());
  return rankings;
}

}  // namespace

void bind_match_records(py::module_& module) {
  keys();
  module.def("write_scene", write_scene);
  module.def("match_group", match_group);
  module.def("read", read);
}

}  // namespace boxscore::bindings
