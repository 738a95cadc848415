// Templates whose symbols only C++20 can spell.
template <class T> concept Wide = sizeof(T) > 1;
template <class T> requires (sizeof(T) > 1) T square(T x) { return x * x + 3; }
template <class T, T N = 2> T scale(T x) { return x * x * N; }
template <auto N> int shift(int x) { return x * x << N; }
template <Wide T> T cube(T x) { return x * x * x; }

extern "C" int go(int x) { return square(x) ^ scale(x + 1) ^ shift<2>(x + 2) ^ cube(x + 3); }
