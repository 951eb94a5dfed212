# Gives stop_lists.cpp the stop words of an installed package: Apache Lucene's, or else PostgreSQL's. Their licence
# goes to stop-words-NOTICE.txt, which is installed with whatever holds them.
find_file(INFOGEO_LUCENE_ANALYZERS NAMES lucene-analyzers-common-8.x.jar lucene-analyzers-common.jar
  PATH_SUFFIXES share/maven-repo/org/apache/lucene/lucene-analyzers-common/8.x share/java share/java/lucene
  DOC "Lucene's jar of common analyzers, for its stop words")
find_path(INFOGEO_POSTGRESQL_STOP_WORDS german.stop PATH_SUFFIXES share/tsearch_data share/postgresql/tsearch_data
  DOC "PostgreSQL's folder of stop words, used without Lucene's")

function(infogeo_embed_stop_lists)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(notice "This build holds no other package's stop words.\n")
  if(EXISTS "${INFOGEO_LUCENE_ANALYZERS}")
    set(jar ${generated}/lucene)
    file(ARCHIVE_EXTRACT INPUT ${INFOGEO_LUCENE_ANALYZERS} DESTINATION ${jar} PATTERNS "*stop*.txt" "META-INF/*.txt")
    string(REPLACE "analyzers-common" "analyzers-kuromoji" japanese ${INFOGEO_LUCENE_ANALYZERS})
    if(EXISTS ${japanese})
      file(ARCHIVE_EXTRACT INPUT ${japanese} DESTINATION ${jar} PATTERNS "*stopwords.txt")
    endif()
    set(lists ${jar}/org/apache/lucene/analysis)
    file(GLOB files ${lists}/snowball/*_stop.txt ${lists}/*/stopwords.txt)
    # Brazilian is in Portuguese, and the list for "cjk" is English.
    list(FILTER files EXCLUDE REGEX "/(br|cjk)/stopwords.txt$")
    file(READ ${jar}/META-INF/NOTICE.txt credits)
    file(READ ${jar}/META-INF/LICENSE.txt licence)
    set(notice "The stop words of languages other than English are Apache Lucene's.\n\n${credits}\n${licence}")
  elseif(EXISTS "${INFOGEO_POSTGRESQL_STOP_WORDS}")
    file(GLOB files ${INFOGEO_POSTGRESQL_STOP_WORDS}/*.stop)
    string(CONCAT notice "The stop words of languages other than English are PostgreSQL's, and mostly Snowball's.\n"
      "Copyright (c) PostgreSQL Global Development Group: https://www.postgresql.org/about/licence/\n"
      "Copyright (c) Dr Martin Porter and Richard Boulton: https://snowballstem.org/license.html\n")
  else()
    message(STATUS "Building without Lucene's stop words, so those of other languages come from each corpus")
  endif()

  set(entries "")
  foreach(path IN LISTS files)
    string(REGEX MATCH "([a-z]+)(/stopwords\\.txt|_stop\\.txt|\\.stop)$" matched ${path})
    set(language ${CMAKE_MATCH_1})
    string(REGEX REPLACE "^cz$" "cs" language "${language}")
    file(READ ${path} words)
    string(REGEX REPLACE "[#|][^\n]*" "" words "${words}")
    string(REGEX REPLACE "[ \t\r\n';]+" " " words "${words}")
    string(APPEND entries "{\"${language}\", R\"words(${words})words\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${generated}/stop_lists.inc CONTENT "@entries@" @ONLY)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/stop-words-NOTICE.txt CONTENT "@notice@" @ONLY)
  target_include_directories(infogeo_engine PRIVATE ${generated})
endfunction()

infogeo_embed_stop_lists()
