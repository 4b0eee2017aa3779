// Lets codec.cpp state once, for both directions, which member goes with which field of a schema.
#pragma once

// clang-format off
#include "protocol/clang_shim.hpp"
#include <capnp/blob.h>
#include <capnp/list.h>
// clang-format on

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <variant>
#include <vector>

#include "protocol/task_set.hpp"
#include "protocol/time.hpp"

namespace potluck::mapping {

// Specialised for each struct by MAP.
template <class Value>
struct Fields;

template <class Value>
concept Timed = std::is_same_v<Value, Instant> || std::is_same_v<Value, WallTime>;
template <class Value>
concept Scalar =
    std::is_arithmetic_v<Value> || std::is_enum_v<Value> || std::is_same_v<Value, Duration> || Timed<Value>;
template <class Value>
concept FixedBytes = requires(Value value) { value.view(); };
template <class Value>
concept Sequence = std::is_same_v<Value, std::vector<typename Value::value_type>>;
template <class Value>
concept Nullable = requires(Value value) { *value; };

inline void expect(bool well_formed) {
  if (!well_formed) throw std::runtime_error("malformed");
}

inline capnp::Data::Reader as_data(std::string_view bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}

template <class Builder>
struct Writer {
  Builder builder;

  template <class Value, class Get, class Set, class Init, class Has>
  void field(const Value& value, Get get, Set set, Init init, Has has) {
    if constexpr (Timed<Value>) {
      set(builder, value.time_since_epoch().count());
    } else if constexpr (std::is_same_v<Value, Duration>) {
      set(builder, value.count());
    } else if constexpr (Scalar<Value>) {
      set(builder, static_cast<decltype(get(builder))>(value));
    } else if constexpr (std::is_same_v<Value, Bytes>) {
      if (!value.empty()) set(builder, as_data(value));
    } else if constexpr (FixedBytes<Value>) {
      if (value != Value{}) set(builder, as_data(value.view()));
    } else if constexpr (std::is_same_v<Value, TaskSet>) {
      if (!value.empty()) write_ranges(init(builder, static_cast<unsigned>(2 * value.ranges().size())), value);
    } else if constexpr (Sequence<Value>) {
      if (!value.empty()) write_list(init(builder, static_cast<unsigned>(value.size())), value);
    } else if constexpr (Nullable<Value>) {
      if (value) field(*value, get, set, init, has);
    } else {
      write_struct(init(builder), value);
    }
  }

  template <class Case, class Variant, class Get, class Init, class Is>
  void alternative(const Variant& variant, Get /*get*/, Init init, Is /*is*/) {
    if (const Case* value = std::get_if<Case>(&variant)) write_struct(init(builder), *value);
  }

  static void require(bool /*sound*/) {}

  template <class Inner, class Value>
  static void write_struct(Inner inner, const Value& value) {
    Fields<Value>::map(Writer<Inner>{inner}, value);
  }

  template <class List>
  static void write_ranges(List list, const TaskSet& tasks) {
    for (unsigned index = 0; const TaskSet::Range range : tasks.ranges()) {
      list.set(index++, range.begin);
      list.set(index++, range.end);
    }
  }

  template <class List, class Item>
  static void write_list(List list, const std::vector<Item>& items) {
    for (unsigned index = 0; index < items.size(); ++index) {
      if constexpr (std::is_arithmetic_v<Item>) {
        list.set(index, items[index]);
      } else if constexpr (std::is_same_v<Item, Bytes>) {
        list.set(index, as_data(items[index]));
      } else {
        write_struct(list[index], items[index]);
      }
    }
  }
};

template <class Wire, class Value>
void read(Wire wire, Value& value);

template <class Source>
struct Reader {
  Source source;

  static void require(bool sound) { expect(sound); }

  template <class Value, class Get, class Set, class Init, class Has>
  void field(Value& value, Get get, Set /*set*/, Init /*init*/, Has has) {
    if constexpr (Nullable<Value>) {
      if (!has(source)) return;
      using Inner = std::remove_cvref_t<decltype(*value)>;
      Inner inner;
      read(get(source), inner);
      if constexpr (std::is_same_v<Value, std::optional<Inner>>) {
        value = std::move(inner);
      } else {
        value = std::make_shared<const Inner>(std::move(inner));
      }
    } else {
      read(get(source), value);
    }
  }

  template <class Case, class Variant, class Get, class Init, class Is>
  void alternative(Variant& variant, Get get, Init /*init*/, Is is) {
    if (is(source)) read(get(source), variant.template emplace<Case>());
  }
};

template <class List>
TaskSet read_ranges(List list) {
  std::vector<TaskSet::Range> ranges;
  for (unsigned index = 0; index + 1 < list.size(); index += 2) ranges.push_back({list[index], list[index + 1]});
  auto tasks = TaskSet::from_ranges(std::move(ranges));
  if (!tasks || list.size() % 2 != 0) throw std::runtime_error("malformed");
  return std::move(*tasks);
}

template <class Wire, class Value>
void read(Wire wire, Value& value) {
  if constexpr (Timed<Value>) {
    value = Value{Duration{wire}};
  } else if constexpr (std::is_enum_v<Wire>) {
    expect(std::to_underlying(wire) <= std::to_underlying(last_of(value)));
    value = static_cast<Value>(wire);
  } else if constexpr (Scalar<Value>) {
    value = Value{wire};
  } else if constexpr (std::is_same_v<Value, Bytes>) {
    value.assign(reinterpret_cast<const char*>(wire.begin()), wire.size());
  } else if constexpr (FixedBytes<Value>) {
    expect(wire.size() == 0 || wire.size() == value.bytes.size());
    std::copy(wire.begin(), wire.end(), value.bytes.begin());
  } else if constexpr (std::is_same_v<Value, TaskSet>) {
    value = read_ranges(wire);
  } else if constexpr (Sequence<Value>) {
    value.resize(wire.size());
    for (unsigned index = 0; index < wire.size(); ++index) read(wire[index], value[index]);
  } else {
    Fields<Value>::map(Reader<Wire>{wire}, value);
  }
}

}  // namespace potluck::mapping

// Only macros can build the accessors' names from a field's.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MAP(Type, ...)                                                                          \
  template <>                                                                                   \
  struct Fields<Type> {                                                                         \
    static void map([[maybe_unused]] auto coder, [[maybe_unused]] auto& value) { __VA_ARGS__; } \
  }

#define FIELD(Name, member)                                     \
  coder.field(                                                  \
      value.member, [](auto wire) { return wire.get##Name(); }, \
      [](auto wire, auto content) { wire.set##Name(content); }, \
      [](auto wire, auto... size) { return wire.init##Name(size...); }, [](auto wire) { return wire.has##Name(); })

// One alternative of the variant `body`.
#define CASE(Name, Type)                                                                                   \
  coder.template alternative<Type>(                                                                        \
      value.body, [](auto wire) { return wire.get##Name(); }, [](auto wire) { return wire.init##Name(); }, \
      [](auto wire) { return wire.is##Name(); })
// NOLINTEND(bugprone-macro-parentheses)
