// One dict of pycocotools' `evalImgs`, from a group that has been matched.
#pragma once

#include <bit>
#include <limits>
#include <vector>

#include "bindings/arrays.hpp"
#include "detection/matcher.hpp"

namespace boxscore::bindings {

struct Keys {
  static py::handle intern(const char* name) { return PyUnicode_InternFromString(name); }

  py::handle image = intern("image_id"), category = intern("category_id"), range = intern("aRng"),
             cap = intern("maxDet"), detection_ids = intern("dtIds"), object_ids = intern("gtIds"),
             detection_matches = intern("dtMatches"), object_matches = intern("gtMatches"),
             scores = intern("dtScores"), object_ignored = intern("gtIgnore"),
             detection_ignored = intern("dtIgnore");
};

inline const Keys& keys() {
  static const Keys interned;
  return interned;
}

// A match is written as the other side's id, and 0 means none. So the id 0 is written as the least
// number above it, and an id that is no number as its position, counted from 1.
inline double mark(const py::handle& id, size_t position) {
  const double number = PyFloat_AsDouble(id.ptr());
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    return static_cast<double>(position + 1);
  }
  return number == 0 ? std::numeric_limits<double>::min() : number;
}

// Records hold no cycles. Unless it is told so, Python's collector walks all that a script has
// gathered again and again, which takes longer than making them.
template <class Container>
Container untracked(Container container) {
  PyObject_GC_UnTrack(container.ptr());
  return container;
}

// One class in one image.
struct MatchedGroup {
  struct Member {
    bool counts_in(size_t range) const { return (ranges >> range & 1) != 0; }

    py::object id;
    uint32_t ranges;  // A bit for each area range in which it counts.
    py::object score = {};
  };

  py::object image, category;
  std::vector<Member> objects, detections;  // The detections stand best first.
  Buffer<detection::MatchedPair> pairs;     // Of positions in those two, by detection.
};

class RecordWriter {
 public:
  RecordWriter(size_t thresholds, const py::object& cap) : thresholds_(thresholds) {
    const Keys& key = keys();
    for (const py::handle name : {key.image, key.category, key.range, key.cap, key.detection_ids,
                                  key.object_ids, key.detection_matches, key.object_matches,
                                  key.scores, key.object_ignored, key.detection_ignored}) {
      blank_[name] = py::none();
    }
    blank_[key.cap] = cap;
    // Most groups have no objects. An empty array has nothing to edit, so they can share one.
    blank_[key.object_matches] = zeros(0);
    blank_[key.object_ignored] = Array<double>(0);  // As numpy types an empty list.
  }

  py::dict write(const MatchedGroup& group, size_t range, const py::handle& ends) {
    auto record = py::reinterpret_steal<py::dict>(PyDict_Copy(blank_.ptr()));
    if (!record) throw py::error_already_set();
    record[keys().image] = group.image;
    record[keys().category] = group.category;
    record[keys().range] = ends;
    double* object_matches = write_objects(group, range, record);
    const auto [detection_matches, is_excused] = write_detections(group, range, record);

    const size_t objects = group.objects.size(), detections = group.detections.size();
    for (const detection::MatchedPair& pair : group.pairs) {
      const MatchedGroup::Member& object = group.objects[pair.object];
      const size_t place = places_[pair.object];
      const double object_mark = mark(object.id, place);
      const double detection_mark = mark(group.detections[pair.detection].id, pair.detection);
      for (uint64_t criteria = pair.criteria; criteria != 0; criteria &= criteria - 1) {
        const size_t t = 64 * pair.word + std::countr_zero(criteria) - range * thresholds_;
        if (t >= thresholds_) continue;  // A criterion of another range.
        detection_matches[t * detections + pair.detection] = object_mark;
        object_matches[t * objects + place] = detection_mark;
        is_excused[t * detections + pair.detection] = !object.counts_in(range);
      }
    }
    return untracked(std::move(record));
  }

 private:
  // These two write their side as unmatched, and return the cells that a match changes.
  double* write_objects(const MatchedGroup& group, size_t range, const py::dict& record) {
    const size_t size = group.objects.size();
    const py::list ids = untracked(py::list(size));
    record[keys().object_ids] = ids;
    if (size == 0) return nullptr;

    Array<int64_t> ignored(static_cast<py::ssize_t>(size));
    places_.resize(size);
    size_t place = 0;
    for (const bool counts : {true, false}) {
      for (size_t row = 0; row < size; ++row) {
        if (group.objects[row].counts_in(range) != counts) continue;
        ids[place] = group.objects[row].id;
        ignored.mutable_data()[place] = counts ? 0 : 1;
        places_[row] = place++;
      }
    }
    Array<double> matches = zeros(size);
    record[keys().object_ignored] = ignored;
    record[keys().object_matches] = matches;
    return matches.mutable_data();
  }

  std::pair<double*, bool*> write_detections(const MatchedGroup& group, size_t range,
                                             const py::dict& record) const {
    const size_t size = group.detections.size();
    const py::list ids = untracked(py::list(size)), scores = untracked(py::list(size));
    Array<double> matches = zeros(size);
    Array<bool> ignored({thresholds_, size});
    bool* is_excused = ignored.mutable_data();
    for (size_t row = 0; row < size; ++row) {
      const MatchedGroup::Member& detection = group.detections[row];
      ids[row] = detection.id;
      scores[row] = detection.score;
      for (size_t t = 0; t < thresholds_; ++t) {
        is_excused[t * size + row] = !detection.counts_in(range);
      }
    }
    record[keys().detection_ids] = ids;
    record[keys().scores] = scores;
    record[keys().detection_matches] = matches;
    record[keys().detection_ignored] = ignored;
    return {matches.mutable_data(), is_excused};
  }

  Array<double> zeros(size_t columns) const {
    Array<double> array({thresholds_, columns});
    std::fill_n(array.mutable_data(), thresholds_ * columns, 0.0);
    return array;
  }

  size_t thresholds_;
  py::dict blank_;
  std::vector<size_t> places_;  // Where each object stands in the record: the ignored come last.
};

}  // namespace boxscore::bindings
