"""What the operator can do. `table` lists every action, and the other modules carry them out.

An action imports its dialog only when it runs. Textual's widgets take time and memory to load, and the first paint
needs none of them.
"""
