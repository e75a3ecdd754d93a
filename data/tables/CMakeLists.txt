target_sources(graft_data PRIVATE
  column_summary.cpp
  edge_form.cpp
  edge_lines.cpp
  edge_list.cpp
  feature_coder.cpp
  node_columns.cpp
  node_edges.cpp
  node_ids.cpp
  node_shape.cpp
  node_table.cpp
  number_census.cpp
  split_column.cpp
  split_file.cpp
  table_files.cpp
  table_rows.cpp
  table_shape.cpp)
