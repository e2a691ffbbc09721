add_subdirectory(lab)
add_subdirectory(report)
