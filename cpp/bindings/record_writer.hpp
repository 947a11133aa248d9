// Writing one dict of pycocotools' `evalImgs` from the matches of one class in one image.
#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "bindings/arrays.hpp"
#include "detection/matcher.hpp"

namespace boxscore::bindings {

// The keys of an annotation and of an entry of `evalImgs`. They live as long as the process.
struct RecordKeys {
  static py::handle intern(const char* name) { return PyUnicode_InternFromString(name); }

  py::handle id = intern("id"), area = intern("area"), score = intern("score"),
             ignore = intern("ignore"), is_crowd = intern("iscrowd");
  py::handle image = intern("image_id"), category = intern("category_id"),
             area_range = intern("aRng"), max_detections = intern("maxDet"),
             detection_ids = intern("dtIds"), object_ids = intern("gtIds"),
             detection_matches = intern("dtMatches"), object_matches = intern("gtMatches"),
             scores = intern("dtScores"), object_ignored = intern("gtIgnore"),
             detection_ignored = intern("dtIgnore");
};

inline const RecordKeys& keys() {
  static const RecordKeys interned;
  return interned;
}

// Returns an annotation id as a number, or NaN if it is none, such as text.
inline double id_as_number(const py::handle& id) {
  PyObject* const value = id.ptr();
  const double number = PyLong_Check(value) ? PyLong_AsDouble(value) : PyFloat_AsDouble(value);
  if (number != -1 || PyErr_Occurred() == nullptr) return number;
  PyErr_Clear();
  return std::numeric_limits<double>::quiet_NaN();
}

// `dtMatches` and `gtMatches` hold the id that was matched, and 0 for no match. So that every match
// is nonzero, the id 0 is written as this.
constexpr double kMatchToZero = std::numeric_limits<double>::min();

// Returns how a match to `id` is written. An id that is no number gives its position, from 1.
inline double match_value(const py::handle& id, size_t position) {
  const double number = id_as_number(id);
  if (std::isnan(number)) return static_cast<double>(position + 1);
  return number == 0 ? kMatchToZero : number;
}

// Keeps the cycle collector from visiting a new container of numbers and arrays, which forms no
// cycle. An epoch in batches keeps millions of them, and the visits were a fifth of its time.
template <class Container>
Container untracked(Container container) {
  PyObject_GC_UnTrack(container.ptr());
  return container;
}

// The objects, detections and matches of one class in one image.
struct MatchedGroup {
  struct Member {
    bool is_ignored_in(size_t range) const { return (ranges >> range & 1) == 0; }

    py::object id;
    uint32_t ranges;  // A bit for each area range in which it is not ignored.
    py::object score = {};
  };

  py::object image, category;
  std::vector<Member> objects;
  std::vector<Member> detections;        // By falling score.
  Buffer<detection::MatchedPair> pairs;  // With indices into `objects` and `detections`.
};

class RecordWriter {
 public:
  RecordWriter(size_t thresholds, const py::object& max_detections) : thresholds_(thresholds) {
    const RecordKeys& key = keys();
    for (const py::handle name :
         {key.image, key.category, key.area_range, key.max_detections, key.detection_ids,
          key.object_ids, key.detection_matches, key.object_matches, key.scores, key.object_ignored,
          key.detection_ignored}) {
      blank_[name] = py::none();
    }
    blank_[key.max_detections] = max_detections;
    // Most groups have no objects. An empty array has nothing to edit, so they can share one.
    blank_[key.object_matches] = zeros(0);
    blank_[key.object_ignored] = Array<double>(0);  // float64, as numpy types an empty list.
  }

  // Returns the group's record for the area range with the index `range` and the bounds `bounds`.
  py::dict write(const MatchedGroup& group, size_t range, const py::handle& bounds) {
    auto record = py::reinterpret_steal<py::dict>(PyDict_Copy(blank_.ptr()));
    if (!record) throw py::error_already_set();
    record[keys().image] = group.image;
    record[keys().category] = group.category;
    record[keys().area_range] = bounds;
    write_objects(group, range, record);
    write_detections(group, range, record);
    for (const detection::MatchedPair& pair : group.pairs) write_match(group, range, pair);
    return untracked(std::move(record));
  }

 private:
  // Writes the objects as unmatched. As in pycocotools, the ignored ones come last.
  void write_objects(const MatchedGroup& group, size_t range, const py::dict& record) {
    const size_t size = group.objects.size();
    const py::list ids = untracked(py::list(size));
    record[keys().object_ids] = ids;
    if (size == 0) return;

    Array<int64_t> ignored(static_cast<py::ssize_t>(size));
    object_positions_.resize(size);
    size_t position = 0;
    for (const bool is_ignored : {false, true}) {
      for (size_t index = 0; index < size; ++index) {
        if (group.objects[index].is_ignored_in(range) != is_ignored) continue;
        ids[position] = group.objects[index].id;
        ignored.mutable_data()[position] = is_ignored ? 1 : 0;
        object_positions_[index] = position++;
      }
    }
    Array<double> matches = zeros(size);
    record[keys().object_ignored] = ignored;
    record[keys().object_matches] = matches;
    object_matches_ = matches.mutable_data();
  }

  // Writes the detections as unmatched, and so as ignored if their own area is out of range.
  void write_detections(const MatchedGroup& group, size_t range, const py::dict& record) {
    const size_t size = group.detections.size();
    const py::list ids = untracked(py::list(size)), scores = untracked(py::list(size));
    Array<double> matches = zeros(size);
    Array<bool> ignored({thresholds_, size});
    detection_matches_ = matches.mutable_data();
    detection_ignored_ = ignored.mutable_data();
    for (size_t index = 0; index < size; ++index) {
      const MatchedGroup::Member& detection = group.detections[index];
      ids[index] = detection.id;
      scores[index] = detection.score;
      for (size_t t = 0; t < thresholds_; ++t) {
        detection_ignored_[t * size + index] = detection.is_ignored_in(range);
      }
    }
    record[keys().detection_ids] = ids;
    record[keys().scores] = scores;
    record[keys().detection_matches] = matches;
    record[keys().detection_ignored] = ignored;
  }

  // Marks a pair as matched at each threshold at which it is, within this area range.
  void write_match(const MatchedGroup& group, size_t range, const detection::MatchedPair& pair) {
    const size_t objects = group.objects.size(), detections = group.detections.size();
    const MatchedGroup::Member& object = group.objects[pair.object];
    const size_t position = object_positions_[pair.object];
    const double object_value = match_value(object.id, position);
    const double detection_value = match_value(group.detections[pair.detection].id, pair.detection);
    for (uint64_t criteria = pair.criteria; criteria != 0; criteria &= criteria - 1) {
      const size_t criterion = 64 * pair.word + std::countr_zero(criteria);
      const size_t first = range * thresholds_;
      if (criterion < first || criterion >= first + thresholds_) continue;
      const size_t t = criterion - first;
      detection_matches_[t * detections + pair.detection] = object_value;
      detection_ignored_[t * detections + pair.detection] = object.is_ignored_in(range);
      object_matches_[t * objects + position] = detection_value;
    }
  }

  Array<double> zeros(size_t columns) const {
    Array<double> array({thresholds_, columns});
    std::fill_n(array.mutable_data(), thresholds_ * columns, 0.0);
    return array;
  }

  size_t thresholds_;
  py::dict blank_;  // Each record starts as a copy of this, which has the keys in order.

  // Of the record being written: where each object stands in it, and the arrays that it owns.
  std::vector<size_t> object_positions_;
  double* object_matches_ = nullptr;
  double* detection_matches_ = nullptr;
  bool* detection_ignored_ = nullptr;
};

}  // namespace boxscore::bindings
