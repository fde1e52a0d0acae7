package org.concealnet;

/** For {@link Concealer#load(AssetFiles, LiteRtGraph)}. It reads nothing, since the model is compiled in. */
public final class AssetFiles {
  public AssetFiles(Object context) {}
}
