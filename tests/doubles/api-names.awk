# Turns cupti_driver_cbid.h and cupti_runtime_cbid.h into two arrays of names.
BEGIN { print "#include \"tests/doubles/cupti.h\"" }
/^typedef enum/ { print "const char *const " (FILENAME ~ /driver_cbid/ ? "driver" : "runtime") "_api_names[] = {" }
/_TRACE_CBID_[a-z_]/ { name = $1; sub(/.*_TRACE_CBID_/, "", name); print "[" $1 "] = \"" name "\"," }
/^}/ { print "};" }
