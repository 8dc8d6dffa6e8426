from ._driver import open_library

engine_cffi, engine_lib = open_library('ax_engine', 'board.h')
sys_lib = engine_lib
