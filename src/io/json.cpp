#include "io/json.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "core/require.h"

namespace qflint {
namespace {

using Json = nlohmann::ordered_json;

/// Builds a Value as the parser reads, so that limits apply before memory is spent.
class Builder final : public Json::json_sax_t {
 public:
  Value root;

  bool null() override { refuse("the JSON holds a null"); }
  bool boolean(bool flag) override { return add({flag}); }
  bool number_integer(std::int64_t number) override { return add({number}); }
  bool number_unsigned(std::uint64_t number) override {
    require(number <= std::numeric_limits<std::int64_t>::max(), "{} is too large", number);
    return add({static_cast<std::int64_t>(number)});
  }
  bool number_float(double number, const std::string& /*text*/) override { return add({number}); }
  bool string(std::string& text) override { return add({std::move(text)}); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return enter({Value::Table()}); }
  bool start_array(std::size_t /*size*/) override { return enter({Value::List()}); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& key) override {
    require(open_.back().keys.insert(key).second, "the JSON repeats the key '{:.80}'", key);
    std::get<Value::Table>(open_.back().value.data).push_back({std::move(key), {}});
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    refuse("the JSON is not valid at byte {}", position);
  }

 private:
  struct Open {
    Value value;
    std::set<std::string> keys;
  };

  bool add(Value value) {
    require(++values_ <= max_values, "the JSON has more than {} values", max_values);
    if (open_.empty()) {
      root = std::move(value);
    } else if (auto* list = std::get_if<Value::List>(&open_.back().value.data)) {
      list->push_back(std::move(value));
    } else {
      std::get<Value::Table>(open_.back().value.data).back().value = std::move(value);
    }
    return true;
  }

  bool enter(Value value) {
    require(open_.size() < 16, "the JSON is nested more than 16 deep");
    open_.push_back({std::move(value), {}});
    return true;
  }

  bool leave() {
    Value value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }

  static constexpr int max_values = 2'000'000;

  std::vector<Open> open_;
  int values_ = 0;
};

Json convert(const Value& value) {
  return std::visit(
      []<class T>(const T& data) {
        if constexpr (std::is_same_v<T, Value::Table>) {
          Json object = Json::object();
          for (const Value::Member& member : data) object[member.key] = convert(member.value);
          return object;
        } else if constexpr (std::is_same_v<T, Value::List>) {
          Json array = Json::array();
          for (const Value& item : data) array.push_back(convert(item));
          return array;
        } else {
          return Json(data);
        }
      },
      value.data);
}

}  // namespace

Value parse_json(std::string_view text) {
  // The parser would take a zero byte for the end of the text, and ignore what follows.
  require(text.find('\0') == std::string_view::npos, "the JSON is not valid at byte {}",
          text.find('\0') + 1);
  Builder builder;
  Json::sax_parse(text, &builder);
  return std::move(builder.root);
}

std::string to_json(const Value& value) {
  return convert(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace qflint
