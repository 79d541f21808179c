#error placeholder for a test that reads private members, which drop_in.sh must remove
