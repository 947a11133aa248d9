// The passes over every annotation dict that pycocotools' tables need.
#include "bindings/arrays.hpp"
#include "bindings/topics.hpp"
#include "parallel.hpp"

namespace boxscore::bindings {
namespace {

constexpr size_t kRowsPerCheck = 4096;

py::str intern(const char* name) {
  return py::reinterpret_steal<py::str>(PyUnicode_InternFromString(name));
}

// A defaultdict(list), which remembers its last key: records tend to come in runs.
class Lists {
 public:
  explicit Lists(py::object lists) : lists_(std::move(lists)) {}

  void append(const py::object& key, const py::handle& value) {
    if (!key.is(key_)) {
      list_ = lists_[key];
      key_ = key;
    }
    if (PyList_Append(list_.ptr(), value.ptr()) != 0) throw py::error_already_set();
  }

 private:
  py::object lists_, key_, list_;
};

// Fills `anns`, `imgToAnns` and, unless it is None, `catToImgs`.
void index(const py::iterable& annotations, const py::dict& by_id, const py::object& by_image,
           const py::object& by_category) {
  const py::str id = intern("id"), image_id = intern("image_id"), category = intern("category_id");
  Lists images(by_image), categories(by_category);
  size_t row = 0;
  for (const py::handle record : annotations) {
    const py::object image = record[image_id];
    images.append(image, record);
    by_id[record[id]] = record;
    if (!by_category.is_none()) categories.append(record[category], image);
    if (++row % kRowsPerCheck == 0) check_interrupt();
  }
}

// The records of `lists` end to end, their ids, and whether each is the one `by_id` has for its id.
py::tuple collect(const py::iterable& lists, const py::object& by_id) {
  const py::str id = intern("id");
  py::list records, ids;
  bool agree = true;
  for (const py::handle list : lists) {
    for (const py::handle record : list) {
      const py::object key = record[id];
      agree = agree && record.is(py::object(by_id[key]));
      records.append(record);
      ids.append(key);
      if (ids.size() % kRowsPerCheck == 0) check_interrupt();
    }
  }
  return py::make_tuple(records, ids, agree);
}

void bind(py::module_& topic) {
  topic.def("index", index);
  topic.def("collect", collect);
}

const Submodule submodule("indexing", bind);

}  // namespace
}  // namespace boxscore::bindings
