-- Sample data, in the table types that encryption treats differently. Every row holds the text 4111-card.
CREATE DATABASE shop;
USE shop;
CREATE TABLE orders (id INT PRIMARY KEY, card VARCHAR(40)) SELECT seq id, CONCAT('4111-card-', seq) card FROM seq_1_to_1000;
CREATE TABLE `odd ``näme` (id INT PRIMARY KEY, card VARCHAR(40)) ENCRYPTED = NO SELECT * FROM orders;
CREATE TABLE by_year (id INT PRIMARY KEY, card VARCHAR(40)) PARTITION BY HASH (id) PARTITIONS 2 SELECT * FROM orders;
CREATE TABLE legacy (id INT PRIMARY KEY, card VARCHAR(40)) ENGINE = MyISAM SELECT * FROM orders;
CREATE USER app@'127.0.0.1' IDENTIFIED BY 'app-password';
GRANT SELECT ON shop.* TO app@'127.0.0.1';
