# Instruments everything for libFuzzer, under ASan and UBSan. It needs Clang.
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
# Boost 1.74, under RDKit, counts past the end of an enum, which Clang refuses.
add_compile_options(-Wno-unknown-warning-option -DBOOST_MPL_AUX_STATIC_CAST_HPP_INCLUDED
  "-DBOOST_MPL_AUX_STATIC_CAST(T,value)=(__is_enum(T)?static_cast<T>(0):static_cast<T>(value))")
