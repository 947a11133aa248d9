// The XML parser of Python's standard library, which lends its functions to extensions as a table.
#pragma once

#include <functional>

namespace boxscore::folders {

// The front of `PyExpat_CAPI` in CPython's pyexpat.h, which only ever grows at its end. That header
// cannot be included, since it needs expat.h, which Python does not install.
struct ExpatTable {
  struct Parser;
  struct Encoding {  // `XML_Encoding` in expat.h.
    int map[256];
    void* data;
    int (*convert)(void* data, const char* bytes);  // Null if each byte is a character.
    void (*release)(void* data);
  };
  using Unused = void (*)();
  using OnStart = void (*)(void* user, const char* tag, const char** attributes);
  using OnEnd = void (*)(void* user, const char* tag);
  using OnText = void (*)(void* user, const char* text, int size);
  using OnEncoding = int (*)(void* user, const char* name, Encoding* encoding);

  const char* magic;
  int size, major_version, minor_version, micro_version;
  const char* (*error_string)(int code);
  int (*get_error_code)(Parser*);
  unsigned long (*get_column_number)(Parser*);
  unsigned long (*get_line_number)(Parser*);
  int (*parse)(Parser*, const char* bytes, int count, int is_final);
  Parser* (*parser_create)(const char* encoding, const void* allocator, const char* separator);
  void (*parser_free)(Parser*);
  void (*set_character_data_handler)(Parser*, OnText);
  Unused set_comment_handler;
  void (*set_default_handler)(Parser*, OnText);
  void (*set_element_handler)(Parser*, OnStart, OnEnd);
  Unused set_namespace_handler, set_instruction_handler;
  void (*set_unknown_encoding_handler)(Parser*, OnEncoding, void* user);
  void (*set_user_data)(Parser*, void* user);
  Unused set_doctype_handler, set_encoding;
  OnEncoding python_encoding_handler;  // Needs the GIL, which nothing else here does.
};

struct Expat : ExpatTable {
  // Describes a single-byte encoding that expat does not know itself. Any thread may call it.
  std::function<bool(const char* name, Encoding*)> find_encoding;
};

}  // namespace boxscore::folders
