// pycocotools' `evalImgs`: writing it for a whole evaluation or for one group, and reading it back.
#include <pybind11/stl.h>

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

// Reads the attributes `image` and `category` of the engine's `Objects` or `Detections`.
struct Annotations {
  Annotations(const py::object& rows, py::sequence all_ids)
      : ids(std::move(all_ids)),
        image_array(rows.attr("image")),
        category_array(rows.attr("category")),
        image(view(image_array, ids.size(), "image")),
        category(view(category_array, ids.size(), "category")) {}

  py::sequence ids;
  Array<int32_t> image_array, category_array;
  std::span<const int32_t> image, category;
};

// Sorts the engine's matches into groups of one class in one image.
class MatchedGroups {
 public:
  MatchedGroups(py::list images, py::list classes)
      : images_(std::move(images)),
        classes_(std::move(classes)),
        group_indices_(images_.size() * classes_.size(), kNoGroup) {}

  void add_objects(const Annotations& objects, std::span<const uint32_t> ranges) {
    std::vector<uint32_t> rows;
    for (uint32_t row = 0; row < ranges.size(); ++row) {
      if (objects.image[row] >= 0) rows.push_back(row);
    }
    // Where categories are pooled, pycocotools lists their objects one category after another.
    std::stable_sort(rows.begin(), rows.end(), [&](uint32_t a, uint32_t b) {
      return objects.category[a] < objects.category[b];
    });
    object_indices_.resize(ranges.size());
    for (const uint32_t row : rows) {
      auto& members = group_of(objects, row).objects;
      object_indices_[row] = members.size();
      members.push_back({objects.ids[row], ranges[row]});
    }
  }

  // Call this after `add_objects`.
  void add_detections(const Annotations& detections, std::span<const RankedDetection> ranking,
                      std::span<const MatchedPair> pairs) {
    std::vector<uint32_t> ranks(detections.image.size());
    for (const RankedDetection& ranked : ranking) {
      const uint32_t row = ranked.detection;
      ranks.at(row) = ranked.rank;
      auto& members = group_of(detections, row).detections;
      members.push_back({detections.ids[row], ranked.ranges, py::float_(ranked.score)});
    }
    for (const MatchedPair& pair : pairs) {
      MatchedPair in_group = pair;
      in_group.detection = ranks.at(pair.detection);
      in_group.object = object_indices_.at(pair.object);
      group_of(detections, pair.detection).pairs.push_back(in_group);
    }
  }

  // Returns the records by class, then area range, then image, with None for an empty group.
  py::list write(RecordWriter& writer, const py::list& area_ranges) const {
    const size_t images = images_.size(), ranges = area_ranges.size();
    py::list records(group_indices_.size() * ranges);
    for (size_t slot = 0; slot < group_indices_.size(); ++slot) {
      const size_t class_index = slot / images, image = slot % images;
      for (size_t range = 0; range < ranges; ++range) {
        py::object record = py::none();
        if (group_indices_[slot] != kNoGroup) {
          const py::object bounds = area_ranges[range];
          record = writer.write(groups_[group_indices_[slot]], range, bounds);
        }
        const size_t index = (class_index * ranges + range) * images + image;
        PyList_SET_ITEM(records.ptr(), index, record.release().ptr());
      }
      if (slot % 1024 == 0) check_interrupt();
    }
    return records;
  }

 private:
  static constexpr uint32_t kNoGroup = UINT32_MAX;

  MatchedGroup& group_of(const Annotations& annotations, size_t row) {
    const size_t image = annotations.image[row];
    const size_t class_index = classes_.size() == 1 ? 0 : annotations.category[row];
    uint32_t& index = group_indices_.at(class_index * images_.size() + image);
    if (index == kNoGroup) {
      index = groups_.size();
      groups_.push_back({images_[image], classes_[class_index], {}, {}, {}});
    }
    return groups_[index];
  }

  py::list images_, classes_;
  std::vector<uint32_t> group_indices_;  // By class, then image: an index into `groups_`.
  std::vector<MatchedGroup> groups_;
  std::vector<uint32_t> object_indices_;  // By row: the object's index within its group.
};

py::list write_all(const py::object& layout, const py::object& inputs,
                   const py::sequence& object_ids, const py::sequence& detection_ids,
                   const Array<RankedDetection>& ranking, const Array<MatchedPair>& pairs) {
  const py::object objects = inputs.attr("objects");
  const Array<uint32_t> ranges(objects.attr("ranges"));
  MatchedGroups groups(layout.attr("images"), layout.attr("classes"));
  groups.add_objects({objects, object_ids}, view(ranges, object_ids.size(), "ranges"));
  groups.add_detections({inputs.attr("detections"), detection_ids}, view(ranking), view(pairs));
  RecordWriter writer(py::len(inputs.attr("iou_thresholds")), layout.attr("max_detections"));
  return groups.write(writer, layout.attr("area_ranges"));
}

// Returns the `limit` best of a list of annotations, by falling score.
py::list best_detections(const py::list& detections, size_t limit) {
  std::vector<double> scores;
  for (const py::handle detection : detections) {
    scores.push_back(py::float_(detection[keys().score]));
  }
  const Buffer<int64_t> order = detection::order_by_score(scores);
  const py::list best(std::min(limit, order.size()));
  for (size_t rank = 0; rank < best.size(); ++rank) best[rank] = detections[order[rank]];
  return best;
}

// Matches a group by a given matrix of overlaps, which has a row for each detection.
Buffer<MatchedPair> match_by_overlaps(const MatchedGroup& group, const bool* is_crowd,
                                      const Cast<double>& overlaps, const Rules& rules) {
  const size_t objects = group.objects.size(), detections = group.detections.size();
  if (overlaps.size() == 0 || objects == 0 || detections == 0) return {};
  if (overlaps.ndim() != 2 || std::cmp_less(overlaps.shape(0), detections) ||
      std::cmp_not_equal(overlaps.shape(1), objects)) {
    throw_input_error("ious must have a row for each of the ", detections,
                      " detections and a column for each of the ", objects, " objects");
  }
  std::vector<int64_t> columns(objects), row_starts;
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<Matcher::Member> members;
  for (uint32_t row = 0; row < detections; ++row) {
    row_starts.push_back(static_cast<int64_t>(row * objects));
    members.push_back({row, Matcher::kNoOutcome});
  }
  const std::vector<uint32_t> object_rows(columns.begin(), columns.end());
  std::vector<uint32_t> ranges(objects);
  for (const uint32_t row : object_rows) ranges[row] = group.objects[row].ranges;

  const Objects all_objects{{}, {}, ranges, {is_crowd, objects}};
  const auto geometry =
      table_geometry({overlaps.data(), detections * objects}, columns, row_starts);
  const CriterionMasks masks(rules);
  MatchOutput output;
  Matcher(all_objects, geometry, rules, masks, true).match(object_rows, members, output);
  return std::move(output.pairs);
}

py::dict match_group(const py::object& image, const py::object& category,
                     const py::object& area_range, const py::object& max_detections,
                     std::vector<double> thresholds, const py::tuple& objects,
                     const py::tuple& detections, const py::object& overlaps) {
  if (thresholds.empty()) throw_input_error("there must be at least one threshold");
  const auto bounds = area_range.cast<AreaRange>();
  const auto ranges_of = [&](const py::handle& annotation) {
    return ranges_holding(py::float_(annotation[keys().area]), {&bounds, 1});
  };

  MatchedGroup group{image, category, {}, {}, {}};
  const auto is_crowd = std::make_unique<bool[]>(objects.size());
  for (const py::handle object : objects) {
    const bool is_ignored = py::bool_(object[keys().ignore]);
    is_crowd[group.objects.size()] = py::bool_(object.attr("get")(keys().is_crowd));
    group.objects.push_back({object[keys().id], is_ignored ? 0 : ranges_of(object)});
  }
  for (const py::handle record : detections) {
    group.detections.push_back({record[keys().id], ranges_of(record), record[keys().score]});
  }
  RecordWriter writer(thresholds.size(), max_detections);
  if (py::len(overlaps) > 0) {
    const Rules rules{Rule::coco, std::move(thresholds), {bounds}};
    group.pairs = match_by_overlaps(group, is_crowd.get(), Cast<double>(overlaps), rules);
  }
  return writer.write(group, 0, area_range);
}

// Returns `value` as an array of `T`. Unlike the constructor of `Cast`, this does not call numpy if
// it already is one, which adds up over the million small arrays of `evalImgs`.
template <class T>
Cast<T> as_array_of(const py::object& value) {
  return py::isinstance<Cast<T>>(value) ? py::reinterpret_borrow<Cast<T>>(value) : Cast<T>(value);
}

// Turns the records of one area range back into the engine's matches, class by class.
class RecordReader {
 public:
  explicit RecordReader(size_t thresholds) : criteria_{1, thresholds} {}

  // `index` is the record's index in `evalImgs`, for messages.
  void add(const py::object& record, int64_t index) {
    const py::list scores(record[keys().scores]);
    const auto matches = as_array_of<double>(record[keys().detection_matches]);
    const auto is_ignored = as_array_of<bool>(record[keys().detection_ignored]);
    const size_t size = scores.size(), cells = size * criteria_.thresholds;
    if (std::cmp_not_equal(matches.size(), cells) || std::cmp_not_equal(is_ignored.size(), cells)) {
      throw_input_error(
          "evalImgs[", index, "]: dtMatches and dtIgnore must have a row for each of the ",
          criteria_.thresholds, " iouThrs and a column for each of the ", size, " dtScores");
    }
    for (uint32_t rank = 0; rank < size; ++rank) {
      const double score = py::float_(scores[rank]);
      add_detection({score, 0, rank, 1, Matcher::kNoOutcome}, matches.data() + rank,
                    is_ignored.data() + rank, size);
    }
    const py::object flags = record[keys().object_ignored];
    if (py::len(flags) == 0) return;
    const auto ignored = as_array_of<int64_t>(flags);
    object_count_ += std::count(ignored.data(), ignored.data() + ignored.size(), 0);
  }

  void end_class() {
    starts_.push_back(std::ssize(detections_));
    object_counts_.push_back(std::exchange(object_count_, 0));
  }

  // Returns the arrays of the engine's `Matches`, by name.
  py::dict finish() {
    without_gil([&] { rank_classes(detections_, starts_); });
    const py::ssize_t classes = std::ssize(object_counts_);
    return py::dict(py::arg("ranked") = to_array(std::move(detections_)),
                    py::arg("starts") = to_array(std::move(starts_)),
                    py::arg("outcomes") = to_array(std::move(outcomes_)),
                    py::arg("object_counts") = to_array(std::move(object_counts_), {1, classes}));
  }

 private:
  // `matches` and `is_ignored` point to the detection's column, whose cells are `stride` apart.
  void add_detection(RankedDetection detection, const double* matches, const bool* is_ignored,
                     size_t stride) {
    const size_t words = criteria_.words(), first = outcomes_.size();
    outcomes_.resize(first + 2 * words, 0);
    size_t hits = 0, ignored = 0;
    for (size_t t = 0; t < criteria_.thresholds; ++t) {
      const uint64_t bit = uint64_t{1} << t % 64;
      if (is_ignored[t * stride]) {
        outcomes_[first + words + t / 64] |= bit;
        ++ignored;
      } else if (matches[t * stride] != 0) {
        outcomes_[first + t / 64] |= bit;
        ++hits;
      }
    }
    // A detection that is a false positive or ignored at every threshold needs no outcome.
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
  Buffer<int64_t> starts_{0}, object_counts_;
  int64_t object_count_ = 0;  // The objects of the current class that are not ignored.
};

// Reads all area ranges in one pass, because the records of one group lie together in memory.
py::list read_all(const py::list& records, const Array<int64_t>& indices, size_t thresholds) {
  if (thresholds == 0) throw_input_error("there must be at least one threshold");
  const auto index_of = indices.unchecked<3>();
  std::vector readers(index_of.shape(2), RecordReader(thresholds));
  for (py::ssize_t k = 0; k < index_of.shape(0); ++k) {
    for (py::ssize_t image = 0; image < index_of.shape(1); ++image) {
      for (py::ssize_t range = 0; range < index_of.shape(2); ++range) {
        const int64_t index = index_of(k, image, range);
        if (index < 0) continue;
        const py::object record = records[index];
        if (!record.is_none()) readers[range].add(record, index);
      }
    }
    for (RecordReader& reader : readers) reader.end_class();
    check_interrupt();
  }
  py::list by_range;
  for (RecordReader& reader : readers) by_range.append(reader.finish());
  return by_range;
}

Array<double> ids_as_numbers(const py::tuple& ids) {
  Buffer<double> numbers;
  numbers.reserve(ids.size());
  for (const py::handle id : ids) numbers.push_back(id_as_number(id));
  return to_array(std::move(numbers));
}

}  // namespace

void bind_match_records(py::module_& module) {
  keys();
  module.attr("MATCH_TO_ZERO") = kMatchToZero;
  module.def("write_all", write_all);
  module.def("best_detections", best_detections);
  module.def("match_group", match_group);
  module.def("read_all", read_all);
  module.def("ids_as_numbers", ids_as_numbers);
}

}  // namespace boxscore::bindings
