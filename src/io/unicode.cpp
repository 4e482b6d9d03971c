#include "io/unicode.h"

#include <cstring>
#include <locale>

#include "core/require.h"

namespace qflint {
namespace {

const char* utf16_form(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return "UTF-16BE";
  return nullptr;
}

std::string convert(std::string_view bytes, std::string_view form, const std::string& name) {
  std::u16string units(bytes.size() / 2, 0);
  std::memcpy(units.data(), bytes.data(), 2 * units.size());
  if (form == "UTF-16BE") {
    for (char16_t& unit : units) unit = static_cast<char16_t>(unit << 8 | unit >> 8);
  }
  std::string text(3 * units.size(), '\0');
  std::mbstate_t state = {};
  const char16_t* read = units.data();
  char8_t* const start = reinterpret_cast<char8_t*>(text.data());
  char8_t* written = start;
  std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic())
      .out(state, read, read + units.size(), read, start, start + text.size(), written);
  const std::size_t valid = 2 * (read - units.data());
  require(valid == bytes.size(), "{} is not valid {} at byte {}", name, form, valid);
  text.resize(written - start);
  return text;
}

}  // namespace

std::string to_utf8(std::string_view bytes, const std::string& name) {
  std::string text(bytes);
  if (const char* form = utf16_form(bytes)) text = convert(text, form, name);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  std::erase(text, '\r');
  return text;
}

}  // namespace qflint
