package org.concealnet;

/** For {@link Concealer#load(AssetFiles, LiteRtGraph)}. The library needs no LiteRT. */
public enum LiteRtGraph {
  LOADER
}
