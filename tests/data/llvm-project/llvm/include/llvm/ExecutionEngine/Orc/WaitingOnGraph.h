#error placeholder for the header that drop_in.sh must replace
