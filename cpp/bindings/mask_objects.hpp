// RLE dicts and polygon lists, read and written one Python object at a time.
#pragma once

#include "bindings/arrays.hpp"
#include "masks/mask_list.hpp"

namespace boxscore::bindings {

// From [height, width].
geometry::MaskSize read_mask_size(py::handle size);

// One flag for each of `count` objects.
Array<bool> read_crowd_flags(py::handle flags, size_t count);

// Errors begin with "name[index]".
geometry::MaskList read_rles(const py::tuple& rles, std::string_view name);

// Each polygon is a sequence of parts.
geometry::Polygons read_polygons(const py::tuple& polygons);

// Dicts of "size" and "counts", the counts as str or as bytes.
py::list write_rles(const geometry::MaskList& masks, bool as_bytes);

}  // namespace boxscore::bindings
