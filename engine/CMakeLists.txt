find_package(Eigen3 REQUIRED NO_MODULE)
pkg_check_modules(OpenBLAS REQUIRED openblas)

whygrad_library(trace trace)
whygrad_library(tensor tensor PRIVATE Eigen3::Eigen ${CMAKE_DL_LIBS})
# Only its header: the library is loaded at the first large product.
target_include_directories(whygrad_tensor SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
whygrad_library(autodiff autodiff PUBLIC whygrad_trace whygrad_tensor)
whygrad_library(ops ops PUBLIC whygrad_autodiff)
whygrad_library(syntax syntax PUBLIC whygrad_trace PRIVATE Threads::Threads)
whygrad_library(edits edits PUBLIC whygrad_syntax)
whygrad_library(analysis analysis PUBLIC whygrad_trace whygrad_edits)
set(op_table ${CMAKE_CURRENT_SOURCE_DIR}/analysis/ops)
whygrad_embed(whygrad_analysis op_table_files ${op_table} ${op_table}/op_table.txt ${op_table}/counterparts.txt)

whygrad_favour_build_time(whygrad_ops whygrad_syntax whygrad_edits whygrad_analysis)

# Integers wrap as TensorFlow's do, and loops may be vectorised without regard to errno and traps.
# Without fused multiply-adds, a loop gives the same bits whichever instruction set runs it.
target_compile_options(whygrad_tensor PRIVATE -fwrapv -fno-math-errno -fno-trapping-math -ffp-contract=off
  $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
# Unoptimised kernels would make the tests slower than the build they save.
target_compile_options(whygrad_tensor PRIVATE $<$<CONFIG:Quick>:-O1>)
