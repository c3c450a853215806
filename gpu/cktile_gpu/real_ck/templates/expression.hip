{% include "record.hip" %}
namespace cktile_viz {

using Value = Record<1024>;

template <ck_tile::index_t... Numbers>
constexpr void add(Value& value, ck_tile::sequence<Numbers...>) {
    value.add(sizeof...(Numbers));
    (value.add(Numbers), ...);
}

template <typename... Sequences>
constexpr void add(Value& value, ck_tile::tuple<Sequences...>) {
    value.add(sizeof...(Sequences));
    (add(value, Sequences{}), ...);
}

template <typename Number>
concept Whole = std::is_integral_v<Number> || std::is_enum_v<Number>;

template <Whole Number>
constexpr Value of_value(Number number) {
    Value value;
    value.add(std::is_same_v<Number, bool> ? {{ Kind.BOOL.value }}
              : std::is_unsigned_v<Number> ? {{ Kind.UNSIGNED.value }}
                                           : {{ Kind.SIGNED.value }});
    value.add(static_cast<long long>(number));
    return value;
}

template <typename Given>
constexpr Value of_type() {
    using T = std::remove_cvref_t<Given>;
    Value value;
    if constexpr (requires { typename T::Ps2RHssMajor; }) {
        value.add({{ Kind.ENCODING.value }});
        add(value, typename T::RsLengths{});
        add(value, typename T::HsLengthss{});
        add(value, typename T::Ps2RHssMajor{});
        add(value, typename T::Ps2RHssMinor{});
        add(value, typename T::Ys2RHsMajor{});
        add(value, typename T::Ys2RHsMinor{});
    } else if constexpr (requires { typename T::DstrEncode; }) {  // a distribution
        value = of_type<typename T::DstrEncode>();
    } else if constexpr (requires { typename T::TileDstr; }) {  // a window
        value = of_type<typename T::TileDstr>();
    } else if constexpr (requires { typename T::StaticTileDistribution; }) {  // a tile
        value = of_type<typename T::StaticTileDistribution>();
    } else if constexpr (requires { of_value(T::value); }) {  // number<N> and its kin
        value = of_value(T::value);
    } else {
        value.add(Whole<T> ? {{ Kind.NEEDS_VALUE.value }} : {{ Kind.OTHER.value }});
    }
    return value;
}

}  // namespace cktile_viz

// A pasted policy was written inside CK's namespace.
using namespace ck_tile;
