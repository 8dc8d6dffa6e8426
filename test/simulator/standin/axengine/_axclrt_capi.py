from ._driver import open_library

axclrt_cffi, axclrt_lib = open_library('axcl_rt', 'card.h')
