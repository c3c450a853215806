"""Turns the compiler's output for a real kernel into a document with its data path.

    front end's IR ─► operations ─► probed IR ─► calls ─► steps ─► document
                             └────► labelled IR ─► assembly ─────────┘

`cktile_gpu.real_ck.capture` runs the compiler between these steps.
"""
