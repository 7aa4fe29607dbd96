<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.attention4j</groupId>
    <artifactId>attention4j-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>tornado-sim</artifactId>
  <description>A stand-in for TornadoVM, for building and testing without its SDK; never shipped</description>

  <properties>
    <!-- These tests are of the simulator itself, so the SDK must not take its place. -->
    <tornado.jvm.flags/>
    <module.name>tornado.runtime</module.name>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <compilerArgs>
            <!-- The constructors are those of the real types. -->
            <arg>-Xlint:-missing-explicit-ctor</arg>
          </compilerArgs>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
