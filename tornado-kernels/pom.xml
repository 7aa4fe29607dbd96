<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.attention4j</groupId>
    <artifactId>attention4j-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>tornado-kernels</artifactId>
  <description>Attention kernels as Java methods that TornadoVM compiles</description>

  <properties>
    <module.name>dev.attention4j.kernels.tornado</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>${tornado.group}</groupId>
      <artifactId>${tornado.artifact}</artifactId>
      <version>${tornado.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
