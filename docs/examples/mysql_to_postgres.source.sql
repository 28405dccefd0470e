-- Run this in MySQL or MariaDB, before mysql_to_postgres.sql.
CREATE DATABASE IF NOT EXISTS shop;

CREATE TABLE shop.orders (id bigint PRIMARY KEY, region varchar(20), status enum('paid', 'cancelled'), amount decimal(10, 2));
INSERT INTO shop.orders VALUES
  (1, 'north', 'paid', 30.00), (2, 'north', 'paid', 12.50), (3, 'south', 'paid', 7.25), (4, 'south', 'cancelled', 99.00);

CREATE USER freshet@'127.0.0.1' IDENTIFIED BY 'change-me';
GRANT SELECT, LOCK TABLES ON shop.* TO freshet@'127.0.0.1';
GRANT REPLICATION SLAVE ON *.* TO freshet@'127.0.0.1';
