"""Lazy evaluation of C++ constant expressions. It knows the language, but not CK's library."""
