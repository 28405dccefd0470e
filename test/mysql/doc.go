// Package mysql tests the mysql_cdc connector against real MySQL and MariaDB servers.
package mysql
