"""What opens over the panels: Textual's modal screens, one to a file, styled by `dialogs.tcss`.

A dialog shows what it is given and returns the operator's answer. The action that opened it does the rest.
"""
