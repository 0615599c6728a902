// The files in this folder are linked into each compiled program.
#pragma once

// build.py makes these `linkonce_odr`, so that a program takes only those that it calls.
#define INLINED [[gnu::always_inline]]

// Attributes of LLVM's for which C has no word. They travel as a section's name, and build.py unwraps them.
#define PROMISE(attributes) [[gnu::section("promise: " attributes)]]
