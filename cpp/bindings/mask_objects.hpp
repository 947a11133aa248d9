// RLE dicts and polygon lists, read and written one Python object at a time.
#pragma once

#include "bindings/arrays.hpp"
#include "masks/mask_list.hpp"

namespace boxscore::bindings {

// MaskList is a std::vector. Wrapping it keeps pybind11 from converting it to a Python list.
struct BoundMasks {
  masks::MaskList list;
};

// Reads [height, width].
masks::MaskSize read_mask_size(py::handle size);

// Reads one flag for each of `count` objects.
Array<bool> read_crowd_flags(py::handle flags, size_t count);

// Reads RLE dicts. The message of an error begins with "name[index]".
masks::MaskList read_rles(const py::tuple& rles, std::string_view name);

// Reads polygons, each of which is a sequence of parts.
masks::Polygons read_polygons(const py::tuple& polygons);

// Returns dicts of "size" and "counts", with the counts as str or as bytes.
py::list write_rles(const masks::MaskList& masks, bool as_bytes);

}  // namespace boxscore::bindings
