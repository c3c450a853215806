"""Lazy evaluation of C++ constant expressions. It knows the language, but not CK's library.

`evaluator`, `names` and `templates` call each other, as C++ makes them: an expression holds names,
a name may be a template, and a template's arguments are expressions. Whatever needs no evaluation
stays out of those three.
"""
