<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.attention4j</groupId>
    <artifactId>attention4j-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>attention4j-mpi</artifactId>
  <description>Attention over a sequence that is spread across the ranks of Open MPI</description>

  <properties>
    <module.name>dev.attention4j.mpi</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.attention4j</groupId>
      <artifactId>attention4j</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
