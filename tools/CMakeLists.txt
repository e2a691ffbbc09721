add_subdirectory(cli)
add_subdirectory(lab)
add_subdirectory(report)
add_subdirectory(drill)
