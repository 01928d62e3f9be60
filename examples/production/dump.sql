/*M!999999\- enable the sandbox mode */ 
-- MariaDB dump 10.19  Distrib 10.11.19-MariaDB, for debian-linux-gnu (x86_64)
--
-- Host: localhost    Database: shop
-- ------------------------------------------------------
-- Server version	10.11.19-MariaDB-0+deb12u1-log

/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!40101 SET NAMES utf8mb4 */;
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
/*!40103 SET TIME_ZONE='+00:00' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!40014 SET @OLD_FOREIGN_KEY_CHECKS=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40111 SET @OLD_SQL_NOTES=@@SQL_NOTES, SQL_NOTES=0 */;

--
-- Table structure for table `customers`
--

DROP TABLE IF EXISTS `customers`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `customers` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `email` varchar(80) NOT NULL,
  `password` char(32) NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `email` (`email`)
) ENGINE=InnoDB AUTO_INCREMENT=65 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

--
-- Dumping data for table `customers`
--

LOCK TABLES `customers` WRITE;
/*!40000 ALTER TABLE `customers` DISABLE KEYS */;
INSERT INTO `customers` VALUES
(1,'customer1@example.org',''),
(2,'customer2@example.org',''),
(3,'customer3@example.org',''),
(4,'customer4@example.org',''),
(5,'customer5@example.org',''),
(6,'customer6@example.org',''),
(7,'customer7@example.org',''),
(8,'customer8@example.org',''),
(9,'customer9@example.org',''),
(10,'customer10@example.org',''),
(11,'customer11@example.org',''),
(12,'customer12@example.org',''),
(13,'customer13@example.org',''),
(14,'customer14@example.org',''),
(15,'customer15@example.org',''),
(16,'customer16@example.org',''),
(17,'customer17@example.org',''),
(18,'customer18@example.org',''),
(19,'customer19@example.org',''),
(20,'customer20@example.org',''),
(21,'customer21@example.org',''),
(22,'customer22@example.org',''),
(23,'customer23@example.org',''),
(24,'customer24@example.org',''),
(25,'customer25@example.org',''),
(26,'customer26@example.org',''),
(27,'customer27@example.org',''),
(28,'customer28@example.org',''),
(29,'customer29@example.org',''),
(30,'customer30@example.org',''),
(31,'customer31@example.org',''),
(32,'customer32@example.org',''),
(33,'customer33@example.org',''),
(34,'customer34@example.org',''),
(35,'customer35@example.org',''),
(36,'customer36@example.org',''),
(37,'customer37@example.org',''),
(38,'customer38@example.org',''),
(39,'customer39@example.org',''),
(40,'customer40@example.org',''),
(41,'customer41@example.org',''),
(42,'customer42@example.org',''),
(43,'customer43@example.org',''),
(44,'customer44@example.org',''),
(45,'customer45@example.org',''),
(46,'customer46@example.org',''),
(47,'customer47@example.org',''),
(48,'customer48@example.org',''),
(49,'customer49@example.org',''),
(50,'customer50@example.org',''),
(51,'customer51@example.org',''),
(52,'customer52@example.org',''),
(53,'customer53@example.org',''),
(54,'customer54@example.org',''),
(55,'customer55@example.org',''),
(56,'customer56@example.org',''),
(57,'customer57@example.org',''),
(58,'customer58@example.org',''),
(59,'customer59@example.org',''),
(60,'customer60@example.org',''),
(61,'visitor1041@example.org','fe5b90b835caa05d7fd54058a18696d7'),
(62,'visitor1085@example.org','0950d3b4803505ea33354059acc34075'),
(63,'visitor1112@example.org','2767cb623e78133030fbb388da0f88f3'),
(64,'visitor1135@example.org','af9f246d8be8208ba03382e941c30783');
/*!40000 ALTER TABLE `customers` ENABLE KEYS */;
UNLOCK TABLES;

--
-- Table structure for table `order_items`
--

DROP TABLE IF EXISTS `order_items`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `order_items` (
  `order_id` int(11) NOT NULL,
  `product_id` int(11) NOT NULL,
  `quantity` int(11) NOT NULL,
  PRIMARY KEY (`order_id`,`product_id`),
  KEY `product_id` (`product_id`),
  CONSTRAINT `order_items_ibfk_1` FOREIGN KEY (`order_id`) REFERENCES `orders` (`id`),
  CONSTRAINT `order_items_ibfk_2` FOREIGN KEY (`product_id`) REFERENCES `products` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

--
-- Dumping data for table `order_items`
--

LOCK TABLES `order_items` WRITE;
/*!40000 ALTER TABLE `order_items` DISABLE KEYS */;
INSERT INTO `order_items` VALUES
(1,14,1),
(2,27,1),
(3,40,1),
(4,53,1),
(5,66,1),
(6,79,1),
(7,92,1),
(8,5,1),
(9,18,1),
(10,31,1),
(11,44,1),
(12,57,1),
(13,70,1),
(14,83,1),
(15,96,1),
(16,9,1),
(17,22,1),
(18,35,1),
(19,48,1),
(20,61,1),
(21,74,1),
(22,87,1),
(23,100,1),
(24,13,1),
(25,26,1),
(26,39,1),
(27,52,1),
(28,65,1),
(29,78,1),
(30,91,1),
(31,4,1),
(32,17,1),
(33,30,1),
(34,43,1),
(35,56,1),
(36,69,1),
(37,82,1),
(38,95,1),
(39,8,1),
(40,21,1),
(41,34,1),
(42,47,1),
(43,60,1),
(44,73,1),
(45,86,1),
(46,99,1),
(47,12,1),
(48,25,1),
(49,38,1),
(50,51,1),
(51,64,1),
(52,77,1),
(53,90,1),
(54,3,1),
(55,16,1),
(56,29,1),
(57,42,1),
(58,55,1),
(59,68,1),
(60,81,1),
(61,94,1),
(62,7,1),
(63,20,1),
(64,33,1),
(65,46,1),
(66,59,1),
(67,72,1),
(68,85,1),
(69,98,1),
(70,11,1),
(71,24,1),
(72,37,1),
(73,50,1),
(74,63,1),
(75,76,1),
(76,89,1),
(77,2,1),
(78,15,1),
(79,28,1),
(80,41,1),
(81,52,2),
(82,51,3),
(83,7,1),
(84,3,1),
(85,7,1),
(86,54,3),
(87,88,3),
(88,92,2),
(89,15,2),
(90,34,1),
(91,89,1),
(92,9,3),
(93,31,2),
(94,66,3),
(95,85,3),
(96,7,3),
(97,84,1),
(98,95,3),
(99,40,3),
(100,90,3),
(101,88,3),
(102,41,2),
(103,7,1);
/*!40000 ALTER TABLE `order_items` ENABLE KEYS */;
UNLOCK TABLES;

--
-- Table structure for table `orders`
--

DROP TABLE IF EXISTS `orders`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `orders` (
  `id` int(11) NOT NULL,
  `customer_id` int(11) NOT NULL,
  `state` enum('new','paid','sent') NOT NULL,
  PRIMARY KEY (`id`),
  KEY `customer_id` (`customer_id`),
  CONSTRAINT `orders_ibfk_1` FOREIGN KEY (`customer_id`) REFERENCES `customers` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

--
-- Dumping data for table `orders`
--

LOCK TABLES `orders` WRITE;
/*!40000 ALTER TABLE `orders` DISABLE KEYS */;
INSERT INTO `orders` VALUES
(1,8,'sent'),
(2,15,'sent'),
(3,22,'sent'),
(4,29,'sent'),
(5,36,'sent'),
(6,43,'sent'),
(7,50,'sent'),
(8,57,'sent'),
(9,4,'sent'),
(10,11,'sent'),
(11,18,'sent'),
(12,25,'sent'),
(13,32,'sent'),
(14,39,'sent'),
(15,46,'sent'),
(16,53,'sent'),
(17,60,'sent'),
(18,7,'sent'),
(19,14,'sent'),
(20,21,'sent'),
(21,28,'sent'),
(22,35,'sent'),
(23,42,'sent'),
(24,49,'sent'),
(25,56,'sent'),
(26,3,'sent'),
(27,10,'sent'),
(28,17,'sent'),
(29,24,'sent'),
(30,31,'sent'),
(31,38,'sent'),
(32,45,'sent'),
(33,52,'sent'),
(34,59,'sent'),
(35,6,'sent'),
(36,13,'sent'),
(37,20,'sent'),
(38,27,'sent'),
(39,34,'sent'),
(40,41,'sent'),
(41,48,'sent'),
(42,55,'sent'),
(43,2,'sent'),
(44,9,'sent'),
(45,16,'sent'),
(46,23,'sent'),
(47,30,'sent'),
(48,37,'sent'),
(49,44,'sent'),
(50,51,'sent'),
(51,58,'sent'),
(52,5,'sent'),
(53,12,'sent'),
(54,19,'sent'),
(55,26,'sent'),
(56,33,'sent'),
(57,40,'sent'),
(58,47,'sent'),
(59,54,'sent'),
(60,1,'sent'),
(61,8,'sent'),
(62,15,'sent'),
(63,22,'sent'),
(64,29,'sent'),
(65,36,'sent'),
(66,43,'sent'),
(67,50,'sent'),
(68,57,'sent'),
(69,4,'sent'),
(70,11,'sent'),
(71,18,'sent'),
(72,25,'sent'),
(73,32,'sent'),
(74,39,'sent'),
(75,46,'sent'),
(76,53,'sent'),
(77,60,'sent'),
(78,7,'sent'),
(79,14,'sent'),
(80,21,'sent'),
(81,31,'new'),
(82,40,'new'),
(83,44,'new'),
(84,39,'new'),
(85,20,'new'),
(86,20,'new'),
(87,23,'new'),
(88,39,'new'),
(89,37,'new'),
(90,31,'new'),
(91,54,'new'),
(92,16,'new'),
(93,41,'new'),
(94,58,'new'),
(95,40,'new'),
(96,14,'new'),
(97,49,'new'),
(98,41,'new'),
(99,46,'new'),
(100,38,'new'),
(101,52,'new'),
(102,56,'new'),
(103,50,'new');
/*!40000 ALTER TABLE `orders` ENABLE KEYS */;
UNLOCK TABLES;

--
-- Table structure for table `products`
--

DROP TABLE IF EXISTS `products`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `products` (
  `id` int(11) NOT NULL,
  `name` varchar(40) NOT NULL,
  `price` decimal(8,2) NOT NULL,
  `stock` int(11) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

--
-- Dumping data for table `products`
--

LOCK TABLES `products` WRITE;
/*!40000 ALTER TABLE `products` DISABLE KEYS */;
INSERT INTO `products` VALUES
(1,'product 1',1.25,100000),
(2,'product 2',2.50,100000),
(3,'product 3',3.75,99999),
(4,'product 4',5.00,100000),
(5,'product 5',6.25,100000),
(6,'product 6',7.50,100000),
(7,'product 7',8.75,99994),
(8,'product 8',10.00,100000),
(9,'product 9',11.25,99997),
(10,'product 10',12.50,100000),
(11,'product 11',13.75,100000),
(12,'product 12',15.00,100000),
(13,'product 13',16.25,100000),
(14,'product 14',17.50,100000),
(15,'product 15',18.75,99998),
(16,'product 16',20.00,100000),
(17,'product 17',21.25,100000),
(18,'product 18',22.50,100000),
(19,'product 19',23.75,100000),
(20,'product 20',25.00,100000),
(21,'product 21',26.25,100000),
(22,'product 22',27.50,100000),
(23,'product 23',28.75,100000),
(24,'product 24',30.00,100000),
(25,'product 25',31.25,100000),
(26,'product 26',32.50,100000),
(27,'product 27',33.75,100000),
(28,'product 28',35.00,100000),
(29,'product 29',36.25,100000),
(30,'product 30',37.50,100000),
(31,'product 31',38.75,99998),
(32,'product 32',40.00,100000),
(33,'product 33',41.25,100000),
(34,'product 34',42.50,99999),
(35,'product 35',43.75,100000),
(36,'product 36',45.00,100000),
(37,'product 37',46.25,100000),
(38,'product 38',47.50,100000),
(39,'product 39',48.75,100000),
(40,'product 40',50.00,99997),
(41,'product 41',51.25,99998),
(42,'product 42',52.50,100000),
(43,'product 43',53.75,100000),
(44,'product 44',55.00,100000),
(45,'product 45',56.25,100000),
(46,'product 46',57.50,100000),
(47,'product 47',58.75,100000),
(48,'product 48',60.00,100000),
(49,'product 49',61.25,100000),
(50,'product 50',62.50,100000),
(51,'product 51',63.75,99997),
(52,'product 52',65.00,99998),
(53,'product 53',66.25,100000),
(54,'product 54',67.50,99997),
(55,'product 55',68.75,100000),
(56,'product 56',70.00,100000),
(57,'product 57',71.25,100000),
(58,'product 58',72.50,100000),
(59,'product 59',73.75,100000),
(60,'product 60',75.00,100000),
(61,'product 61',76.25,100000),
(62,'product 62',77.50,100000),
(63,'product 63',78.75,100000),
(64,'product 64',80.00,100000),
(65,'product 65',81.25,100000),
(66,'product 66',82.50,99997),
(67,'product 67',83.75,100000),
(68,'product 68',85.00,100000),
(69,'product 69',86.25,100000),
(70,'product 70',87.50,100000),
(71,'product 71',88.75,100000),
(72,'product 72',90.00,100000),
(73,'product 73',91.25,100000),
(74,'product 74',92.50,100000),
(75,'product 75',93.75,100000),
(76,'product 76',95.00,100000),
(77,'product 77',96.25,100000),
(78,'product 78',97.50,100000),
(79,'product 79',98.75,100000),
(80,'product 80',100.00,100000),
(81,'product 81',101.25,100000),
(82,'product 82',102.50,100000),
(83,'product 83',103.75,100000),
(84,'product 84',105.00,99999),
(85,'product 85',106.25,99997),
(86,'product 86',107.50,100000),
(87,'product 87',108.75,100000),
(88,'product 88',110.00,99994),
(89,'product 89',111.25,99999),
(90,'product 90',112.50,99997),
(91,'product 91',113.75,100000),
(92,'product 92',115.00,99998),
(93,'product 93',116.25,100000),
(94,'product 94',117.50,100000),
(95,'product 95',118.75,99997),
(96,'product 96',120.00,100000),
(97,'product 97',121.25,100000),
(98,'product 98',122.50,100000),
(99,'product 99',123.75,100000),
(100,'product 100',125.00,100000);
/*!40000 ALTER TABLE `products` ENABLE KEYS */;
UNLOCK TABLES;

--
-- Dumping routines for database 'shop'
--
/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET FOREIGN_KEY_CHECKS=@OLD_FOREIGN_KEY_CHECKS */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
/*!40111 SET SQL_NOTES=@OLD_SQL_NOTES */;

-- Dump completed on 2027-01-09  6:02:18
