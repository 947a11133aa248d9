// The dicts of pycocotools' `evalImgs`: writing them from the matcher, and reading them back as
// detections to rank.
#include <pybind11/stl.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "bindings/arrays.hpp"
#include "bindings/topics.hpp"
#include "detection/geometries.hpp"
#include "detection/ranking.hpp"
#include "parallel.hpp"

namespace boxscore::bindings {
namespace {

using namespace detection;

template <class T>
using Cast = py::array_t<T, py::array::c_style | py::array::forcecast>;

struct Keys {
  static py::handle intern(const char* name) { return PyUnicode_InternFromString(name); }

  py::handle range = intern("aRng"), detection_ids = intern("dtIds"), object_ids = intern("gtIds"),
             detection_matches = intern("dtMatches"), object_matches = intern("gtMatches"),
             scores = intern("dtScores"), object_ignored = intern("gtIgnore"),
             detection_ignored = intern("dtIgnore");
};

const Keys& keys() {
  static const Keys interned;
  return interned;
}

// A match is written as the other side's id, and 0 means none. So the id 0 is written as the least
// number above it, and an id that is no number as its position, counted from 1.
double mark(const py::handle& id, size_t position) {
  const double number = PyFloat_AsDouble(id.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return static_cast<double>(position + 1);
  }
  return number == 0 ? std::numeric_limits<double>::min() : number;
}

template <class T>
Array<T> zeros(size_t rows, size_t columns) {
  Array<T> array({rows, columns});
  std::fill_n(array.mutable_data(), rows * columns, T{});
  return array;
}

// An id and an area, then whether an object is ignored and a crowd, or a detection's score.
using GroupObjects = std::vector<std::tuple<py::object, double, bool, bool>>;
using GroupDetections = std::vector<std::tuple<py::object, double, py::object>>;

// One class in one image, with its detections best first.
class MatchedGroup {
 public:
  MatchedGroup(const GroupObjects& objects, const GroupDetections& detections, const Rules& rules)
      : objects_(objects), detections_(detections), rules_(rules) {
    for (const auto& [id, area, is_ignored, is_crowd] : objects) {
      uint32_t ranges = 0;
      for (size_t range = 0; range < rules.area_ranges.size(); ++range) {
        if (!is_ignored && holds(range, area)) ranges |= 1U << range;
      }
      counts_in_.push_back(ranges);
    }
  }

  void match(const Cast<double>& overlaps) {
    const size_t objects = objects_.size(), detections = detections_.size();
    if (overlaps.size() == 0 || objects == 0 || detections == 0) return;
    if (overlaps.ndim() != 2 || std::cmp_less(overlaps.shape(0), detections) ||
        std::cmp_not_equal(overlaps.shape(1), objects)) {
      refuse("ious must have a row for each of the ", detections,
             " detections and a column for each of the ", objects, " objects");
    }
    const std::span values(overlaps.data(), detections * objects);
    if (std::any_of(values.begin(), values.end(), [](double v) { return std::isnan(v); })) {
      refuse("ious must not hold NaN");
    }
    std::vector<int64_t> columns(objects), row_starts;
    std::iota(columns.begin(), columns.end(), 0);
    std::vector<Matcher::Entrant> entrants;
    for (uint32_t row = 0; row < detections; ++row) {
      row_starts.push_back(static_cast<int64_t>(row * objects));
      entrants.push_back({row, Matcher::kNoOutcome});
    }
    const std::vector<uint32_t> rows(columns.begin(), columns.end());
    const auto is_crowd = std::make_unique<bool[]>(objects);
    for (const uint32_t row : rows) is_crowd[row] = std::get<3>(objects_[row]);

    const Objects all{{}, {}, counts_in_, {is_crowd.get(), objects}};
    const LaneSets sets(rules_);
    Matcher(all, table_geometry(values, columns, row_starts), rules_, sets, true)
        .match(rows, entrants, findings_);
  }

  void describe(size_t range, const py::dict& record) const {
    const size_t thresholds = rules_.thresholds.size(), objects = objects_.size(),
                 detections = detections_.size();

    const py::list object_ids(objects);
    Array<int64_t> object_ignored(static_cast<py::ssize_t>(objects));
    std::vector<size_t> places(objects);  // Ignored objects come last.
    size_t place = 0;
    for (const bool ignored : {false, true}) {
      for (size_t row = 0; row < objects; ++row) {
        if (is_ignored(row, range) != ignored) continue;
        object_ids[place] = std::get<0>(objects_[row]);
        object_ignored.mutable_data()[place] = ignored ? 1 : 0;
        places[row] = place++;
      }
    }

    auto detection_matches = zeros<double>(thresholds, detections);
    auto object_matches = zeros<double>(thresholds, objects);
    Array<bool> detection_ignored({thresholds, detections});
    bool* is_excused = detection_ignored.mutable_data();
    const py::list detection_ids(detections), scores(detections);
    for (size_t row = 0; row < detections; ++row) {
      const auto& [id, area, score] = detections_[row];
      detection_ids[row] = id;
      scores[row] = score;
      is_excused[row] = !holds(range, area);
    }
    for (size_t t = 1; t < thresholds; ++t) {
      std::copy_n(is_excused, detections, is_excused + t * detections);
    }
    for (const Pair& pair : findings_.pairs) {
      const double object = mark(std::get<0>(objects_[pair.object]), places[pair.object]);
      const double detection = mark(std::get<0>(detections_[pair.detection]), pair.detection);
      for (uint64_t lanes = pair.lanes; lanes != 0; lanes &= lanes - 1) {
        const size_t t = 64 * pair.word + std::countr_zero(lanes) - range * thresholds;
        if (t >= thresholds) continue;  // A lane of another range.
        detection_matches.mutable_data()[t * detections + pair.detection] = object;
        object_matches.mutable_data()[t * objects + places[pair.object]] = detection;
        is_excused[t * detections + pair.detection] = is_ignored(pair.object, range);
      }
    }

    record[keys().detection_ids] = detection_ids;
    record[keys().object_ids] = object_ids;
    record[keys().detection_matches] = detection_matches;
    record[keys().object_matches] = object_matches;
    record[keys().scores] = scores;
    // pycocotools makes this from a list, and an empty list gives floats.
    record[keys().object_ignored] =
        objects > 0 ? py::array(object_ignored) : py::array(Array<double>(0));
    record[keys().detection_ignored] = detection_ignored;
  }

 private:
  bool holds(size_t range, double area) const {
    return rules_.area_ranges[range][0] <= area && area <= rules_.area_ranges[range][1];
  }

  bool is_ignored(size_t object, size_t range) const {
    return (counts_in_[object] >> range & 1) == 0;
  }

  const GroupObjects& objects_;
  const GroupDetections& detections_;
  const Rules& rules_;
  std::vector<uint32_t> counts_in_;
  Findings findings_;
};

// Completes one record for each area range, which the record's "aRng" gives.
void match_group(const std::vector<py::dict>& records, std::vector<double> thresholds,
                 const GroupObjects& objects, const GroupDetections& detections,
                 const py::object& overlaps) {
  Rules rules{Rule::coco, std::move(thresholds), {}};
  for (const py::dict& record : records) {
    rules.area_ranges.push_back(record[keys().range].cast<std::array<double, 2>>());
  }
  if (rules.lanes().count() == 0 || records.size() > kMaxRanges) {
    refuse("matching takes at least one threshold, and 1 to ", kMaxRanges, " area ranges");
  }
  MatchedGroup group(objects, detections, rules);
  if (py::len(overlaps) > 0) group.match(Cast<double>(overlaps));
  for (size_t range = 0; range < records.size(); ++range) group.describe(range, records[range]);
}

// The records of one area range, as a ranking whose lanes are the thresholds.
class RecordReader {
 public:
  explicit RecordReader(size_t thresholds) : lanes_{1, thresholds} {}

  py::tuple read(const py::list& records, const Array<int64_t>& places) {
    Buffer<int64_t> starts{0}, objects;
    const auto place = places.unchecked<2>();
    for (py::ssize_t k = 0; k < place.shape(0); ++k) {
      objects.push_back(0);
      for (py::ssize_t image = 0; image < place.shape(1); ++image) {
        if (place(k, image) < 0) continue;
        const py::object record = records[place(k, image)];
        if (!record.is_none()) objects.back() += add(record, place(k, image));
      }
      starts.push_back(std::ssize(detections_));
      check_interrupt();
    }
    return py::make_tuple(to_rows<uint8_t>(std::move(detections_)), to_array(std::move(starts)),
                          to_array(std::move(outcomes_)), to_array(std::move(objects)));
  }

 private:
  // Returns the number of objects that count.
  int64_t add(const py::object& record, int64_t place) {
    const py::list scores(record[keys().scores]);
    const Cast<double> matches(record[keys().detection_matches]);
    const Cast<bool> is_ignored(record[keys().detection_ignored]);
    const size_t size = scores.size(), cells = size * lanes_.thresholds;
    if (std::cmp_not_equal(matches.size(), cells) || std::cmp_not_equal(is_ignored.size(), cells)) {
      refuse("evalImgs[", place, "]: dtMatches and dtIgnore must have a row for each of the ",
             lanes_.thresholds, " iouThrs and a column for each of the ", size, " dtScores");
    }
    for (uint32_t rank = 0; rank < size; ++rank) {
      const double score = py::float_(scores[rank]);
      if (!std::isfinite(score))
        refuse("evalImgs[", place, "]: a score must be finite, got ", score);
      add_detection({score, 0, rank, 1, Matcher::kNoOutcome}, matches.data() + rank,
                    is_ignored.data() + rank, size);
    }
    const py::object flags = record[keys().object_ignored];
    if (py::len(flags) == 0) return 0;
    const Cast<int64_t> object_ignored(flags);
    return std::count(object_ignored.data(), object_ignored.data() + object_ignored.size(), 0);
  }

  void add_detection(Ranked detection, const double* matches, const bool* is_ignored,
                     size_t stride) {
    const size_t words = lanes_.words(), first = outcomes_.size();
    outcomes_.resize(first + 2 * words, 0);
    size_t hits = 0, ignored = 0;
    for (size_t t = 0; t < lanes_.thresholds; ++t) {
      const uint64_t excused = is_ignored[t * stride] ? 1 : 0;
      const uint64_t hit = matches[t * stride] != 0 ? 1 - excused : 0;
      outcomes_[first + t / 64] |= hit << t % 64;
      outcomes_[first + words + t / 64] |= excused << t % 64;
      hits += hit;
      ignored += excused;
    }
    // A plain miss needs no outcome, and nor does a detection that is ignored throughout.
    if (ignored == lanes_.thresholds) detection.ranges = 0;
    if (hits + ignored == 0 || detection.ranges == 0) {
      outcomes_.resize(first);
    } else {
      detection.outcome = first / (2 * words);
    }
    detections_.push_back(detection);
  }

  Lanes lanes_;
  Buffer<Ranked> detections_;
  Buffer<uint64_t> outcomes_;
};

void bind(py::module_& topic) {
  keys();
  topic.def("match_group", match_group);
  topic.def("read", [](const py::list& records, const Array<int64_t>& places, size_t thresholds) {
    if (thresholds == 0) refuse("there must be at least one threshold");
    return RecordReader(thresholds).read(records, places);
  });
}

const Submodule submodule("match_records", bind);

}  // namespace
}  // namespace boxscore::bindings
