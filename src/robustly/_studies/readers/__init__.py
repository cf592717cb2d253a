"""The files of benchmarking tools.

Each tool has a module that is an `interface.Reader`. `files` finds the one for a path, and
`gathering` puts the processes of several files together by name.
"""
