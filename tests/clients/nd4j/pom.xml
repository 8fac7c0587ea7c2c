<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars that Judge.java runs on. Maven only fetches them: Java compiles the one source file by itself. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>nnferry</groupId>
  <artifactId>nd4j-judge</artifactId>
  <version>1</version>
  <properties>
    <nd4j>1.0.0-M2.1</nd4j>
    <platform>linux-x86_64</platform>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.nd4j</groupId><artifactId>nd4j-native</artifactId><version>${nd4j}</version>
    </dependency>
    <dependency>
      <groupId>org.nd4j</groupId><artifactId>nd4j-native</artifactId><version>${nd4j}</version>
      <classifier>${platform}</classifier>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId><artifactId>openblas</artifactId><version>0.3.19-1.5.7</version>
      <classifier>${platform}</classifier>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId><artifactId>javacpp</artifactId><version>1.5.7</version>
      <classifier>${platform}</classifier>
    </dependency>
  </dependencies>
</project>
