#pragma once

/* The way from one folder to another, with a slash after each part: "../include/", or "" for the same folder.
 * It stays true when a project that holds both is moved. Free it with g_free. */
char *path_between(const char *from, const char *to);
