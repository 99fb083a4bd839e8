/* Starts the JVM in the library argv[1] through the invocation API, with any option argv[2], and uses it from two threads. */
#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static JavaVM *vm;
static volatile sig_atomic_t arrived, logged;

static void on_signal(int number) { arrived = number == SIGPIPE; }

static jint print(FILE *stream, const char *format, va_list arguments) {
    char text[256];
    int length = vsnprintf(text, sizeof text, format, arguments);
    logged |= strstr(text, "java.lang.Object") != NULL;
    return length;
}

static void print_property(JNIEnv *env, const char *key) {
    jclass system = (*env)->FindClass(env, "java/lang/System");
    jmethodID get = (*env)->GetStaticMethodID(env, system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
    jstring value = (*env)->CallStaticObjectMethod(env, system, get, (*env)->NewStringUTF(env, key));
    printf("%s=%s\n", key, (*env)->GetStringUTFChars(env, value, NULL));
}

static void *visit(void *unused) {
    JNIEnv *env;
    printf("attach %d\n", (*vm)->AttachCurrentThread(vm, (void **)&env, NULL));
    print_property(env, "given");
    printf("detach %d\n", (*vm)->DetachCurrentThread(vm));
    return NULL;
}

int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    if (!library) return puts(dlerror());
    __typeof__(JNI_CreateJavaVM) *create = dlsym(library, "JNI_CreateJavaVM");
    __typeof__(JNI_GetCreatedJavaVMs) *created = dlsym(library, "JNI_GetCreatedJavaVMs");
    JavaVMOption options[] = {{"-Dgiven=yes"}, {"-Xmx32m"}, {"-Xunheard-of"}, {"vfprintf", print}, {arguments[2]}};
    JavaVMInitArgs settings = {JNI_VERSION_1_8, 2 + count, options, JNI_TRUE};
    signal(SIGPIPE, on_signal);
    signal(SIGBUS, on_signal);
    JNIEnv *env;
    JavaVM *found;
    jsize vms;
    created(&found, 1, &vms);
    printf("before %d\n", vms);
    printf("create %d\n", create(&vm, (void **)&env, &settings));
    created(&found, 1, &vms);
    printf("after %d %d\n", vms, found == vm);
    print_property(env, "java.vm.name");
    struct sigaction action;
    sigaction(SIGBUS, NULL, &action);
    printf("handler %s\n", action.sa_handler == on_signal ? "kept" : "replaced");
    raise(SIGPIPE);
    printf("SIGPIPE arrived %d\nhook saw the log %d\n", arrived, logged);
    pthread_t thread;
    pthread_create(&thread, NULL, visit, NULL);
    pthread_join(thread, NULL);
    printf("again %d\n", create(&found, (void **)&env, &settings));
    printf("destroy %d\n", (*vm)->DestroyJavaVM(vm));
    printf("detach %d\n", (*vm)->DetachCurrentThread(vm));
}
